package io.rankboard.client.error;

/** The primary has the write, but too few replicas confirmed it in time. */
public final class UnconfirmedException extends RankboardException {
    private static final long serialVersionUID = 1L;

    public UnconfirmedException(String message) {
        super(message, null);
    }
}
