package io.rankboard.client;

/** How equal scores are numbered. */
public enum Ties {
    /** 1, 2, 3, 4. */
    UNIQUE,
    /** 1, 2, 2, 4. */
    SHARED,
    /** 1, 2, 2, 3. */
    DENSE
}
