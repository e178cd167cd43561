package io.rankboard.client.error;

/** The keys do not make up the board that was asked for, or cannot be merged. */
public final class ShardMismatchException extends RankboardException {
    private static final long serialVersionUID = 1L;

    public ShardMismatchException(String message) {
        super(message, null);
    }
}
