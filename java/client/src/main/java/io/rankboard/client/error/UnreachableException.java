package io.rankboard.client.error;

/** No server answered in time. A write that ends in this was not applied. */
public final class UnreachableException extends RankboardException {
    private static final long serialVersionUID = 1L;

    public UnreachableException(String message) {
        super(message, null);
    }

    public UnreachableException(String message, Throwable cause) {
        super(message, cause);
    }
}
