package io.rankboard.client.net;

import io.rankboard.client.error.RankboardException;
import io.rankboard.client.error.RefusedException;
import io.rankboard.client.error.UnconfirmedException;
import java.time.Duration;
import java.util.List;

/** How many replicas must have a write, and how long to wait for them. */
public record Confirm(int replicas, Duration timeout) {
    /** Replicas report their offsets once a second unless they are asked. */
    private static final Duration REPLICA_REPORTS = Duration.ofMillis(1500);

    private static final Duration POLL = Duration.ofMillis(20);

    Command command() {
        // To WAIT, 0 means for ever.
        return Command.of("WAIT", replicas, Math.max(1, timeout.toMillis()));
    }

    /**
     * Gives null if the writes on this link are confirmed, and otherwise why not. {@code WAIT} covers only what its
     * own connection wrote, so for {@code earlierWrites} the replicas' offsets are compared with the primary's.
     */
    RankboardException check(Driver.Link link, Reply waited, boolean earlierWrites, Duration replyTimeout) {
        try {
            if (waited.number() >= replicas && (!earlierWrites || caughtUp(link, replyTimeout))) {
                return null;
            }
        } catch (RankboardException error) {
            // Whatever stopped it, the write is there. Only a missing right is named, as no repeat would mend it.
            if (error instanceof RefusedException && error.getMessage().startsWith("NOPERM")) {
                return error;
            }
        }
        return new UnconfirmedException("fewer than " + replicas + " replicas confirmed the write in time");
    }

    private boolean caughtUp(Driver.Link link, Duration replyTimeout) {
        long end = System.nanoTime() + Math.max(timeout.toNanos(), REPLICA_REPORTS.toNanos());
        long goal = Long.MAX_VALUE;
        do {
            Reply role = link.ask(Command.of("ROLE"), replyTimeout);
            if (!role.item(0).text().equals("master")) {
                return false;
            }
            goal = Math.min(goal, role.item(1).number());
            List<Long> offsets = role.item(2).list(replica -> replica.item(2).number());
            long wanted = goal;
            if (offsets.stream().filter(offset -> offset >= wanted).count() >= replicas) {
                return true;
            }
        } while (System.nanoTime() - end < 0 && Network.pause(POLL));
        return false;
    }
}
