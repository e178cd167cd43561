package io.rankboard.client.error;

/** Whatever goes wrong between a board and its caller. Its subclass tells what became of the request. */
public abstract class RankboardException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    RankboardException(String message, Throwable cause) {
        super(message, cause);
    }

    /** Whether the cause is an outage, which may pass by itself. */
    public final boolean isOutage() {
        return this instanceof UnreachableException
                || this instanceof UncertainException
                || this instanceof UnconfirmedException;
    }

    /** Whether it is worth waiting out: an outage, or a server that is out of memory or disk. */
    public final boolean mayPass() {
        return isOutage() || this instanceof RefusedException && getMessage().matches("(?s)(OOM|MISCONF) .*");
    }
}
