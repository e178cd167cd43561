package io.rankboard.client.net;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** A deployment as the boards see it: calls go in, and replies come out. Threads may share it. */
public final class Network {
    final Driver driver;
    final Topology topology;
    final Duration timeout;
    final Duration retry;
    /** Keys with a write that no replica may have, each with a token that changes at every such write. */
    final Map<String, Object> unconfirmed = new ConcurrentHashMap<>();

    public Network(Driver driver, Duration timeout, Duration retry) {
        this.driver = driver;
        this.topology = new Topology(driver, timeout);
        this.timeout = timeout;
        this.retry = retry;
    }

    public Driver driver() {
        return driver;
    }

    /** Runs the calls in one pipeline for each node, and gives a reply or an error for each. */
    public List<Reply> run(List<Call> calls) {
        return run(calls, null);
    }

    /** As {@link #run(List)}, and has the writes confirmed unless {@code confirm} is null. */
    public List<Reply> run(List<Call> calls, Confirm confirm) {
        return new Batch(this, calls, confirm).run();
    }

    /** Sleeps, and tells whether it was left to. An interrupt is kept for the caller to see. */
    static boolean pause(Duration time) {
        try {
            Thread.sleep(time.toMillis());
            return true;
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            return false;
        }
    }
}
