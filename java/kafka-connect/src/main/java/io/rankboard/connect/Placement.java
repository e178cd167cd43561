package io.rankboard.connect;

import io.rankboard.client.Board;
import io.rankboard.client.Feeder;
import io.rankboard.connect.Settings.Expired;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.connect.errors.ConnectException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds where partitions must be read from, and checks that the topics still hold that. */
final class Placement {
    private static final Logger LOG = LoggerFactory.getLogger(Placement.class);

    private final Settings settings;
    private final Topics topics;

    Placement(Settings settings, Topics topics) {
        this.settings = settings;
        this.topics = topics;
    }

    /** Sets the partitions' positions from the board. It leaves out those that moved meanwhile. */
    List<Partition> find(Board board, List<Partition> partitions) {
        for (Partition partition : partitions) {
            if (partition.feeder == null) {
                partition.feeder = board.feeder(settings.sourcePrefix + partition.id);
                partition.reported = partition.feeder.furthest();
            }
        }
        Feeder.refreshAll(partitions.stream().map(partition -> partition.feeder).toList());
        Map<TopicPartition, Long> starts = topics.starts(partitions);
        Map<TopicPartition, Long> ends = topics.ends(partitions);
        // An empty batch moves a position over expired records, and has the replicas confirm it in any case.
        List<Feeder.Batch> batches = new ArrayList<>();
        for (Partition partition : partitions) {
            long from = partition.feeder.position();
            long start = starts.get(partition.id);
            checkHeld(partition, start, ends.get(partition.id));
            batches.add(new Feeder.Batch(partition.feeder, from, Math.max(from, start), List.of()));
        }
        for (Feeder.Report report : Feeder.sendAll(batches)) {
            if (!report.failures().isEmpty()) {
                throw report.failures().get(0);
            }
        }
        List<Partition> found = new ArrayList<>();
        for (int i = 0; i < partitions.size(); i++) {
            Partition partition = partitions.get(i);
            if (partition.feeder.position() == batches.get(i).to()) {
                move(partition, batches.get(i).to());
                found.add(partition);
            }
        }
        return found;
    }

    private void checkHeld(Partition partition, long start, long end) {
        long position = partition.feeder.position();
        if (partition.feeder.furthest() > end) {
            throw replaced(partition, partition.feeder.furthest(), "ends at " + end);
        } else if (position >= start) {
            return;
        }
        String gone = "offsets " + position + " to " + (start - 1) + " of " + partition.id;
        boolean untouched = position == 0 && partition.feeder.furthest() <= start;
        if (untouched && partition.position <= 0 && !topics.wasRead(partition.id)) {
            LOG.warn("The board '{}' starts without {}, which had expired before", settings.board, gone);
        } else if (settings.expired == Expired.SKIP) {
            LOG.warn("The board '{}' goes on without {}, which have expired", settings.board, gone);
        } else {
            throw new ConnectException("the board '" + settings.board + "' needs " + gone
                    + ", which the topic no longer has: restore a newer copy of the board, or set " + Settings.EXPIRED
                    + "=skip to accept the loss");
        }
    }

    static ConnectException replaced(Partition partition, long position, String topicState) {
        return new ConnectException("the board has " + partition.id + " up to offset " + position
                + ", but the partition " + topicState + ", so the topic was truncated or made anew: change "
                + Settings.SOURCE_PREFIX + " to read it from its start");
    }

    private void move(Partition partition, long position) {
        if (position < partition.position) {
            LOG.warn(
                    "The board '{}' has lost writes, so {} goes back from offset {} to {}",
                    settings.board,
                    partition.id,
                    partition.position,
                    position);
        } else {
            LOG.info("The board '{}' has {} up to offset {}", settings.board, partition.id, position);
        }
        partition.position = position;
        partition.consumed = position;
    }
}
