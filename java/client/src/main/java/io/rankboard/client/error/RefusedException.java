package io.rankboard.client.error;

/** The server answered with an error, which is the message. The command changed nothing. */
public final class RefusedException extends RankboardException {
    private static final long serialVersionUID = 1L;

    public RefusedException(String message) {
        super(message, null);
    }
}
