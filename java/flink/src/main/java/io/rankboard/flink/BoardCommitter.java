package io.rankboard.flink;

import io.rankboard.client.Feeder;
import java.io.IOException;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.CommitterInitContext;

/**
 * Sends completed checkpoints' events, in order. It returns only when the replicas have them, because Flink then leaves
 * them out of the next checkpoint.
 *
 * <p>After a rescale, a lane's restored commits may be in another subtask than its writer. They still come first:
 * Flink commits them while it starts, and no new checkpoint completes before that.
 */
final class BoardCommitter implements Committer<Commit> {
    private final Delivery delivery;
    private final long run;

    BoardCommitter(Settings settings, CommitterInitContext context) {
        this.delivery = new Delivery(settings, Start.RESUME, context.metricGroup());
        this.run = Commit.runOf(context.getRestoredCheckpointId(), context.getTaskInfo());
    }

    @Override
    public void commit(Collection<CommitRequest<Commit>> requests) throws IOException, InterruptedException {
        List<Commit> commits = requests.stream()
                .map(CommitRequest::getCommittable)
                .sorted(Comparator.comparingLong(commit -> commit.events().start()))
                .toList();
        for (Commit commit : commits) {
            EventLog events = commit.events();
            Lane before = new Lane(commit.source(), events.start());
            Feeder feeder = delivery.feeder(commit.source(), true);
            delivery.requireKept(feeder, before);
            // Nobody has sent a commit of this run yet, so a board that is past it is fed by another job.
            if (commit.run() == run) {
                delivery.requireNotPast(feeder, before);
            }
            if (events.end() > events.start()) {
                delivery.deliver(feeder, before, events, events.end());
            }
            if (commit.run() == run && feeder.wasOvertaken()) {
                throw BoardOutOfStepException.shared(commit.source());
            }
        }
    }

    @Override
    public void close() {
        delivery.close();
    }
}
