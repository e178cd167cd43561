package io.rankboard.client;

/** Who is ahead among equal scores. */
public enum TieBreak {
    /** Whoever got there earlier. */
    FIRST,
    /** Whoever got there later. */
    LAST,
    /** The lower name, by bytes. */
    MEMBER
}
