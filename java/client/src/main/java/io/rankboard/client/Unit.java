package io.rankboard.client;

/** A length of time in a board's calendar. */
public enum Unit {
    HOUR,
    DAY,
    WEEK,
    MONTH,
    YEAR
}
