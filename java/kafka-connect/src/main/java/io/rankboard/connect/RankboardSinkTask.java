package io.rankboard.connect;

import io.rankboard.client.Feeder;
import io.rankboard.client.error.MissingBoardException;
import io.rankboard.client.error.RankboardException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.errors.RetriableException;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.sink.SinkTask;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the consumer at the board's positions.
 *
 * <p>There is one way to recover from anything: a partition is paused, its records are dropped, and it is placed again
 * where the board says. A call drops those records before it seeks, and Connect carries out the seek before its next
 * poll, so no record from before a seek is ever sent after it.
 */
public final class RankboardSinkTask extends SinkTask {
    private static final Logger LOG = LoggerFactory.getLogger(RankboardSinkTask.class);
    /** Connect calls {@link #put} this often while there are no records. */
    private static final Duration TICK = Duration.ofMillis(500);

    private static final Duration CHECKS = Duration.ofSeconds(1);
    private static final Duration REMINDERS = Duration.ofSeconds(30);

    private final Map<TopicPartition, Partition> partitions = new LinkedHashMap<>();
    /** Sends one poll's records while Connect fetches and converts the next. */
    private final ExecutorService sender =
            Executors.newSingleThreadExecutor(work -> new Thread(work, "rankboard-sink"));

    private Round underWay;
    private Settings settings;
    private Rejects rejects;
    private Topics topics;
    /** Null until the server has been reached. */
    private Target target;

    private long checkedAt = System.nanoTime();
    private boolean waiting;
    private long warnedAt;

    @Override
    public String version() {
        return RankboardSinkConnector.VERSION;
    }

    @Override
    public void start(Map<String, String> config) {
        settings = Settings.of(config);
        rejects = new Rejects(context.errantRecordReporter(), settings.tolerant);
        topics = new Topics(settings);
        context.timeout(TICK.toMillis());
    }

    @Override
    public void open(Collection<TopicPartition> assigned) {
        attempt(this::settle);
        assigned.forEach(this::adopt);
        attempt(this::place);
    }

    private Partition adopt(TopicPartition id) {
        Partition partition = new Partition(id);
        partitions.put(id, partition);
        displace(partition);
        return partition;
    }

    @Override
    public void put(Collection<SinkRecord> records) {
        context.timeout(TICK.toMillis());
        partitions.values().forEach(partition -> partition.seeking = false);
        attempt(() -> {
            settle();
            checkPositions();
            Map<Partition, List<SinkRecord>> sorted = sort(records);
            checkGaps(sorted);
            place();
            send(sorted);
        });
    }

    private void attempt(Runnable work) {
        try {
            work.run();
        } catch (RetriableException error) {
            waitOut(error);
        } catch (MissingBoardException error) {
            throw new ConnectException(error.getMessage() + ". Restore or create the board, and restart the task");
        } catch (RankboardException error) {
            if (!error.mayPass()) {
                throw new ConnectException("cannot feed '" + settings.board + "': " + error.getMessage(), error);
            }
            waitOut(error);
        }
    }

    private void waitOut(RuntimeException outage) {
        partitions.values().forEach(this::displace);
        if (!waiting || System.nanoTime() - warnedAt > REMINDERS.toNanos()) {
            LOG.warn("Waiting to feed the board '{}': {}", settings.board, outage.getMessage());
            warnedAt = System.nanoTime();
        }
        waiting = true;
    }

    /** Gives the placed partitions that have records, or in which Connect has dropped some. */
    private Map<Partition, List<SinkRecord>> sort(Collection<SinkRecord> records) {
        Map<Partition, List<SinkRecord>> sorted = new LinkedHashMap<>();
        TopicPartition id = null;
        List<SinkRecord> run = null;
        for (SinkRecord record : records) {
            if (id == null
                    || id.partition() != record.originalKafkaPartition()
                    || !id.topic().equals(record.originalTopic())) {
                id = new TopicPartition(record.originalTopic(), record.originalKafkaPartition());
                // Connect skips open() if it is woken during an assignment.
                Partition partition = partitions.containsKey(id) ? partitions.get(id) : adopt(id);
                run = sorted.computeIfAbsent(partition, key -> new ArrayList<>());
            }
            run.add(record);
        }
        for (Partition partition : partitions.values()) {
            if (partition.consumed > partition.position) {
                sorted.putIfAbsent(partition, List.of());
            }
        }
        sorted.keySet().removeIf(partition -> !partition.placed);
        return sorted;
    }

    private void send(Map<Partition, List<SinkRecord>> sorted) {
        if (sorted.isEmpty()) {
            return;
        }
        Round round = new Round(settings, target.mapping(), rejects);
        sorted.forEach((partition, run) -> round.add(
                partition,
                run,
                run.isEmpty() ? partition.consumed : run.get(run.size() - 1).originalKafkaOffset() + 1));
        round.start(sender);
        underWay = round;
        // If no more records are ready, come back for the replies at once.
        context.timeout(1);
    }

    /** Waits for the round under way. Whatever uses a feeder or changes the partitions does this first. */
    private void settle() {
        Round round = underWay;
        underWay = null;
        if (round != null) {
            round.finish().forEach(this::displace);
            if (round.hadRefusals()) {
                target.tryOut();
            }
        }
    }

    /** Takes out the partitions in which the consumer may have jumped over expired records. */
    private void checkGaps(Map<Partition, List<SinkRecord>> sorted) {
        List<Partition> gapped = new ArrayList<>();
        sorted.forEach((partition, run) -> {
            long first = run.isEmpty() ? partition.consumed : run.get(0).originalKafkaOffset();
            if (first < partition.position) {
                throw Placement.replaced(partition, partition.position, "has gone back to " + first);
            } else if (first > partition.position) {
                gapped.add(partition);
            }
        });
        Map<TopicPartition, Long> starts = gapped.isEmpty() ? Map.of() : topics.starts(gapped);
        for (Partition partition : gapped) {
            if (starts.get(partition.id) > partition.position) {
                displace(partition);
                sorted.remove(partition);
            }
        }
    }

    /** An idle partition gets no reply that would tell of lost writes. */
    private void checkPositions() {
        if (System.nanoTime() - checkedAt < CHECKS.toNanos()) {
            return;
        }
        checkedAt = System.nanoTime();
        List<Partition> placed = select(true);
        Feeder.refreshAll(placed.stream().map(partition -> partition.feeder).toList());
        placed.stream()
                .filter(partition -> partition.feeder.position() != partition.position)
                .forEach(this::displace);
    }

    private void displace(Partition partition) {
        partition.placed = false;
        context.pause(partition.id);
    }

    private void place() {
        List<Partition> displaced = select(false);
        if (displaced.isEmpty()) {
            return;
        }
        if (target == null) {
            target = Target.open(settings);
        } else {
            // A board that has gone back may also have gone back to other settings.
            target.tryOut();
        }
        for (Partition partition : new Placement(settings, topics).find(target.board(), displaced)) {
            context.offset(partition.id, partition.position);
            context.resume(partition.id);
            partition.placed = true;
            partition.seeking = true;
        }
        waiting = false;
    }

    private List<Partition> select(boolean placed) {
        return partitions.values().stream()
                .filter(partition -> partition.placed == placed)
                .toList();
    }

    /** Commits what the board has. The offsets only show the lag, as nothing resumes from them. */
    @Override
    public Map<TopicPartition, OffsetAndMetadata> preCommit(Map<TopicPartition, OffsetAndMetadata> consumed) {
        Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
        consumed.forEach((id, offset) -> {
            Partition partition = partitions.get(id);
            if (partition == null || partition.position < 0) {
                return;
            }
            if (partition.placed && !partition.seeking) {
                partition.consumed = offset.offset();
            }
            // Without metadata, Connect would take the offset that we sought for one that is committed already.
            offsets.put(id, new OffsetAndMetadata(Math.min(partition.position, offset.offset()), "rankboard"));
        });
        return offsets;
    }

    @Override
    public void close(Collection<TopicPartition> revoked) {
        attempt(this::settle);
        revoked.forEach(partitions::remove);
    }

    @Override
    public void stop() {
        sender.shutdownNow();
        if (topics != null) {
            topics.close();
        }
        if (target != null) {
            target.client().close();
        }
    }
}
