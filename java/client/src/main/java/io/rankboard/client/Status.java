package io.rankboard.client;

/** What became of a write. */
public enum Status {
    APPLIED,
    /** It was applied in part, as it exceeds a cap. */
    CAPPED,
    /** The member has already had this ID. */
    DUPLICATE,
    /** The member has this version or a higher one. */
    STALE,
    /** A condition ruled it out, or there was nobody to update or remove. */
    SKIPPED,
    /** It exceeds a cap, and was all or nothing. */
    REJECTED;

    /** Whether this very command changed the board. */
    public boolean isWritten() {
        return this == APPLIED || this == CAPPED;
    }

    boolean isRepeat() {
        return this == DUPLICATE || this == STALE;
    }
}
