package io.rankboard.spring;

import io.rankboard.client.Rankboard;
import java.time.Duration;

/** The client, with the time limits that suit each kind of work. */
record Clients(Rankboard setup, Rankboard reads, Rankboard writes) {
    /** How long a read may go on after its caller has left. */
    static final Duration PATIENCE = Duration.ofSeconds(2);

    static Clients of(Rankboard client, RankboardProperties settings) {
        Duration read = settings.reads().timeout();
        // The client gives up before the caller does, as only it can tell that a write never went out.
        Duration write = settings.writes().timeout().dividedBy(2);
        return new Clients(
                client.withTimeouts(settings.startupTimeout(), Duration.ZERO),
                client.withTimeouts(read.compareTo(PATIENCE) > 0 ? read : PATIENCE, read),
                client.withTimeouts(write, write));
    }
}
