package io.rankboard.client;

/** Something to fetch with each {@link Row}, which has a method of the same name. */
public enum Extra {
    META,
    TIME,
    VERSION,
    TTL,
    GROUPS,
    POSITION,
    PERCENT,
    /** Only in a query {@link Query#by by} a group. */
    COUNT
}
