package io.rankboard.flink;

import io.rankboard.client.Feeder;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.flink.api.common.operators.ProcessingTimeService;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;

/**
 * Sends events as they come, and keeps them until they are confirmed. Versions make a replay harmless. Positions are
 * used all the same, since they show what a failover has lost.
 */
final class VersionWriter<T> implements StatefulSinkWriter<T, Lane> {
    private static final int BATCH = 2_000;
    /** Each run starts this far on or up to twice as far, so that no other run's batch is taken for its own. */
    private static final long LEAP = 1L << 32;

    private final Settings settings;
    private final List<Lane> lanes;
    private final ProcessingTimeService clock;
    private final Delivery delivery;
    private final Intake<T> intake;
    private Feeder feeder;
    private EventLog log;
    private long sent;
    private boolean timerSet;

    VersionWriter(Settings settings, WriteMapper<T> mapper, WriterInitContext context, Collection<Lane> restored)
            throws InterruptedException {
        this.settings = settings;
        this.lanes = Lane.of(settings, context, restored);
        this.clock = context.getProcessingTimeService();
        this.delivery = new Delivery(settings, Start.of(settings, context, restored), context.metricGroup());
        try {
            this.intake = new Intake<>(settings, mapper, delivery.schema(), context.metricGroup());
            for (Lane lane : lanes) {
                delivery.requireKept(delivery.feeder(lane.source(), false), lane);
            }
            this.feeder = delivery.feeder(lanes.get(0).source(), false);
        } catch (InterruptedException | RuntimeException error) {
            delivery.close();
            throw error;
        }
        this.log = new EventLog(feeder.furthest() + ThreadLocalRandom.current().nextLong(LEAP, 2 * LEAP));
        this.sent = log.start();
    }

    @Override
    public void write(T element, Context context) throws IOException, InterruptedException {
        intake.take(element, log);
        if (log.size() > settings.bufferBytes()) {
            flush(false);
        } else if (log.end() - sent >= BATCH) {
            send();
        } else if (!timerSet) {
            timerSet = true;
            clock.registerTimer(
                    clock.getCurrentProcessingTime() + settings.linger().toMillis(), time -> {
                        timerSet = false;
                        send();
                    });
        }
    }

    private void send() throws IOException, InterruptedException {
        if (log.end() > sent) {
            delivery.deliver(feeder, lanes.get(0), log, log.end());
            // Otherwise the shards would be sent none of our next events, as if they had them.
            delivery.requireNotPast(feeder, new Lane(lanes.get(0).source(), log.end()));
            sent = log.end();
        }
    }

    /** The position moves one step more, since a write is confirmed at once and a mere check only within a second. */
    @Override
    public void flush(boolean endOfInput) throws IOException, InterruptedException {
        send();
        Lane next = new Lane(lanes.get(0).source(), log.end() + 1);
        Feeder confirming = delivery.feeder(next.source(), true);
        delivery.requireNotPast(confirming, new Lane(next.source(), log.end()));
        delivery.deliver(confirming, lanes.get(0), log, next.position());
        lanes.set(0, next);
        log = new EventLog(next.position());
        sent = next.position();
        feeder = delivery.feeder(next.source(), false);
    }

    @Override
    public List<Lane> snapshotState(long checkpointId) {
        return List.copyOf(lanes);
    }

    @Override
    public void close() {
        delivery.close();
    }
}
