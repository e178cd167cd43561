package io.rankboard.client.error;

/** A write was sent and its reply was lost, so it may or may not have been applied. */
public final class UncertainException extends RankboardException {
    private static final long serialVersionUID = 1L;

    public UncertainException(String message) {
        super(message, null);
    }

    public UncertainException(String message, Throwable cause) {
        super(message, cause);
    }
}
