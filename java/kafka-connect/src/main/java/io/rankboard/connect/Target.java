package io.rankboard.connect;

import io.rankboard.client.Board;
import io.rankboard.client.Rankboard;
import io.rankboard.client.error.RefusedException;
import io.rankboard.client.lettuce.LettuceDriver;
import java.time.Duration;
import java.util.List;
import org.apache.kafka.connect.errors.ConnectException;

/** The open board, and the settings' mapping onto it. A task opens it once, so it never recreates a deleted board. */
record Target(Rankboard client, Board board, Mapping mapping) {
    static Target open(Settings settings) {
        // The task waits out an outage between polls, where it stays in its consumer group.
        Rankboard client =
                Rankboard.on(LettuceDriver.connect(settings.url.value())).withTimeouts(settings.timeout, Duration.ZERO);
        try {
            Board board = settings.definition == null
                    ? client.open(settings.board, settings.shards)
                    : client.create(settings.board, settings.shards, settings.definition);
            Mapping mapping = new Mapping(settings, board.schema());
            Target target = new Target(client, board.confirmedBy(settings.replicas, settings.timeout), mapping);
            target.tryOut();
            return target;
        } catch (RuntimeException error) {
            client.close();
            throw error;
        }
    }

    /** Settings that do not fit would otherwise send the whole topic to the dead-letter queue. */
    void tryOut() {
        try {
            board.confirmedBy(0, Duration.ZERO)
                    .feed(List.of(mapping.trial()))
                    .get(0)
                    .get();
        } catch (RefusedException error) {
            throw error.mayPass()
                    ? error
                    : new ConnectException(
                            "the board refuses the writes that these settings make: " + error.getMessage());
        }
    }
}
