package io.rankboard.client;

/** How a rename joins two members that both have a row. */
public enum Join {
    /** Adds their fields. */
    SUM,
    /** Keeps the better row. */
    BEST
}
