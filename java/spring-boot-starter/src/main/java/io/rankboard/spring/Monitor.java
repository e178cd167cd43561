package io.rankboard.spring;

import io.rankboard.client.error.RankboardException;
import io.rankboard.client.error.RefusedException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/** Tells the log and the meters how one board is doing. */
final class Monitor {
    static final Log LOG = LogFactory.getLog(Leaderboards.class);
    private static final Duration BETWEEN_WARNINGS = Duration.ofSeconds(10);

    /** Keeps Micrometer, which may be absent, out of the other classes. */
    interface Stopwatch {
        void record(String kind, String result, long nanos);
    }

    private final String board;
    private final List<Stopwatch> stopwatches = new CopyOnWriteArrayList<>();
    private volatile boolean up;
    private volatile boolean warned;
    private long nextWarning = System.nanoTime();
    private Class<?> lastKind;

    Monitor(String board) {
        this.board = board;
    }

    /** Whether the fault lies with the servers or the board, and not with what the caller asked for. */
    static boolean isTrouble(Throwable error) {
        return error instanceof RefusedException
                ? !error.getMessage().matches("(?s)(ERR|NOPERM) .*")
                : error instanceof RankboardException;
    }

    void add(Stopwatch stopwatch) {
        stopwatches.add(stopwatch);
    }

    void time(String kind, String result, long started) {
        long nanos = System.nanoTime() - started;
        stopwatches.forEach(stopwatch -> stopwatch.record(kind, result, nanos));
    }

    boolean isUp() {
        return up;
    }

    void worked() {
        up = true;
        if (warned) {
            warned = false;
            LOG.info("The board '" + board + "' answers again");
        }
    }

    /** An outage is logged now and then, and a worse fault also as soon as it follows one. */
    synchronized void failed(RuntimeException error) {
        up = false;
        boolean outage = error instanceof RankboardException known && known.isOutage();
        if (System.nanoTime() - nextWarning >= 0 || !outage && error.getClass() != lastKind) {
            nextWarning = Workers.deadline(BETWEEN_WARNINGS);
            lastKind = error.getClass();
            warned = true;
            if (outage) {
                LOG.warn("The board '" + board + "' is out of reach: " + error.getMessage());
            } else {
                LOG.error("The board '" + board + "' cannot be used: " + error.getMessage());
            }
        }
    }
}
