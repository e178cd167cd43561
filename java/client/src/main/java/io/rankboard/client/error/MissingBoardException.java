package io.rankboard.client.error;

/** The board, or one of its shards, does not exist. */
public final class MissingBoardException extends RankboardException {
    private static final long serialVersionUID = 1L;

    public MissingBoardException(String message) {
        super(message, null);
    }
}
