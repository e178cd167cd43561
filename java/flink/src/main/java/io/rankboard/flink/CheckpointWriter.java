package io.rankboard.flink;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.apache.flink.api.connector.sink2.CommittingSinkWriter;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;

/** Holds the events since the last checkpoint. It sends nothing itself. */
final class CheckpointWriter<T> implements StatefulSinkWriter<T, Lane>, CommittingSinkWriter<T, Commit> {
    /** Past its buffer, it pauses for a millisecond after this many events. */
    private static final int EVENTS_PER_PAUSE = 20;

    private static final int MOST_BUFFERS = 8;

    private final int bufferBytes;
    private final long run;
    private final List<Lane> lanes;
    private final Intake<T> intake;
    private EventLog log;

    CheckpointWriter(Settings settings, WriteMapper<T> mapper, WriterInitContext context, Collection<Lane> restored)
            throws InterruptedException {
        this.bufferBytes = settings.bufferBytes();
        this.run = Commit.runOf(context.getRestoredCheckpointId(), context.getTaskInfo());
        this.lanes = Lane.of(settings, context, restored);
        this.log = new EventLog(lanes.get(0).position());
        try (Delivery delivery =
                new Delivery(settings, Start.of(settings, context, restored), new UnregisteredMetricsGroup())) {
            this.intake = new Intake<>(settings, mapper, delivery.schema(), context.metricGroup());
            // No checkpoint can complete before every writer is past this, so a job that is behind writes nothing.
            for (Lane lane : lanes) {
                delivery.requireNotPast(delivery.feeder(lane.source(), false), lane);
            }
        }
    }

    @Override
    public void write(T element, Context context) throws IOException, InterruptedException {
        intake.take(element, log);
        if (log.size() > (long) MOST_BUFFERS * bufferBytes) {
            throw new IOException("The sink holds " + log.size() + " bytes of events, and can send none until a "
                    + "checkpoint completes. Enable checkpoints, take them more often, or raise bufferBytes().");
        }
        // The checkpoint that would empty the buffer comes through this thread, so it can only be slowed.
        if (log.size() > bufferBytes && log.end() % EVENTS_PER_PAUSE == 0) {
            Thread.sleep(1);
        }
    }

    @Override
    public void flush(boolean endOfInput) {}

    /** A commit without events has the committer check that the board still has the earlier ones. */
    @Override
    public Collection<Commit> prepareCommit() {
        List<Commit> commits = new ArrayList<>();
        for (Lane lane : lanes) {
            commits.add(new Commit(lane.source(), run, commits.isEmpty() ? log : new EventLog(lane.position())));
        }
        lanes.set(0, new Lane(lanes.get(0).source(), log.end()));
        log = new EventLog(log.end());
        return commits;
    }

    @Override
    public List<Lane> snapshotState(long checkpointId) {
        return List.copyOf(lanes);
    }

    @Override
    public void close() {}
}
