package io.rankboard.connect;

import io.rankboard.client.Fed;
import io.rankboard.client.Feeder;
import io.rankboard.client.Result;
import io.rankboard.client.Write;
import io.rankboard.client.error.RankboardException;
import io.rankboard.connect.Settings.Late;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.apache.kafka.connect.errors.DataException;
import org.apache.kafka.connect.sink.SinkRecord;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The records of one poll, on their way to the board in one exchange. */
final class Round {
    private static final Logger LOG = LoggerFactory.getLogger(Round.class);

    private final Settings settings;
    private final Mapping mapping;
    private final Rejects rejects;
    private final long nowMs = System.currentTimeMillis();
    private final List<Share> shares = new ArrayList<>();
    /** The first bad record, if those are not tolerated. */
    private SinkRecord stopper;

    private String stopReason;
    private boolean refusals;
    private CompletableFuture<List<Feeder.Report>> sending;

    /** One partition's batch, and the record of each of its events. */
    private record Share(Partition partition, Feeder.Batch batch, List<SinkRecord> records) {}

    Round(Settings settings, Mapping mapping, Rejects rejects) {
        this.settings = settings;
        this.mapping = mapping;
        this.rejects = rejects;
    }

    /** Takes all the records that lie between the partition's position and {@code to}. */
    void add(Partition partition, List<SinkRecord> records, long to) {
        List<Feeder.Event> events = new ArrayList<>(records.size());
        List<SinkRecord> sent = new ArrayList<>(records.size());
        long end = to;
        for (SinkRecord record : records) {
            long offset = record.originalKafkaOffset();
            try {
                Write write = mapping.write(record, nowMs);
                if (write != null) {
                    events.add(new Feeder.Event(offset + 1, write));
                    sent.add(record);
                }
            } catch (DataException bad) {
                if (offset < partition.reported) {
                    continue;
                } else if (!settings.tolerant) {
                    stopAt(record, bad.getMessage());
                    end = offset;
                    break;
                }
                rejects.report(record, bad.getMessage());
                partition.reported = offset + 1;
            }
        }
        shares.add(new Share(partition, new Feeder.Batch(partition.feeder, partition.position, end, events), sent));
    }

    private void stopAt(SinkRecord record, String reason) {
        if (stopper == null) {
            stopper = record;
            stopReason = reason;
        }
    }

    /** The partitions' feeders belong to the sender until {@link #finish}. */
    void start(Executor sender) {
        // A crash after a position has passed a bad record must not lose its report.
        rejects.flush();
        List<Feeder.Batch> batches = shares.stream().map(Share::batch).toList();
        sending = CompletableFuture.supplyAsync(() -> Feeder.sendAll(batches), sender);
    }

    /** Moves the partitions' positions, and gives those that the board has somewhere else instead. */
    List<Partition> finish() {
        List<Feeder.Report> reports = sending.join();
        List<Partition> astray = new ArrayList<>();
        RankboardException failure = null;
        for (int i = 0; i < shares.size(); i++) {
            Share share = shares.get(i);
            Feeder.Report report = reports.get(i);
            noteOthers(share, report);
            for (RankboardException error : report.failures()) {
                failure = failure == null || !error.mayPass() ? error : failure;
            }
            if (report.failures().isEmpty() && share.partition.feeder.position() == share.batch.to()) {
                share.partition.position = share.batch.to();
            } else {
                astray.add(share.partition);
            }
        }
        rejects.flush();
        if (stopper != null) {
            rejects.report(stopper, stopReason);
        }
        if (failure != null) {
            throw failure;
        }
        return astray;
    }

    boolean hadRefusals() {
        return refusals;
    }

    private void noteOthers(Share share, Feeder.Report report) {
        int late = 0;
        String firstLate = null;
        for (int index : report.others().keySet()) {
            SinkRecord record = share.records.get(index);
            Result<Fed> result = report.others().get(index);
            if (result.error().isPresent()) {
                refusals = true;
                passed(record, "the server refused it: " + result.error().get().getMessage());
            } else if (!result.get().missed().isEmpty()) {
                String reason = "it counted in the open views, but missed the frozen "
                        + String.join(" and ", result.get().missed());
                if (settings.late == Late.REPORT) {
                    passed(record, reason);
                } else if (late++ == 0) {
                    firstLate = Rejects.describe(record) + ": " + reason;
                }
            }
        }
        if (late > 0) {
            LOG.warn("{} records came late; see {}. The first is {}", late, Settings.LATE, firstLate);
        }
    }

    /** Reports a record that the position has passed already. */
    private void passed(SinkRecord record, String reason) {
        if (settings.tolerant) {
            rejects.report(record, reason);
        } else {
            // Only one of them can be the task's failure, and a restart meets none of them again.
            LOG.error("The board has moved past {}: {}", Rejects.describe(record), reason);
            stopAt(record, reason + " (the board has moved past it, so a restart goes on)");
        }
    }
}
