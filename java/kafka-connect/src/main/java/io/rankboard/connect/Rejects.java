package io.rankboard.connect;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.errors.DataException;
import org.apache.kafka.connect.sink.ErrantRecordReporter;
import org.apache.kafka.connect.sink.SinkRecord;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Where bad records go. */
final class Rejects {
    private static final Logger LOG = LoggerFactory.getLogger(Rejects.class);

    /** Null if the connector has neither a dead-letter queue nor an error log. */
    private final ErrantRecordReporter reporter;

    private final boolean tolerant;
    private final List<Future<Void>> unacknowledged = new ArrayList<>();

    Rejects(ErrantRecordReporter reporter, boolean tolerant) {
        this.reporter = reporter;
        this.tolerant = tolerant;
    }

    /** Without error tolerance, this throws. */
    void report(SinkRecord record, String reason) {
        DataException error = new DataException(describe(record) + ": " + reason);
        if (reporter != null) {
            unacknowledged.add(reporter.report(record, error));
        } else if (tolerant) {
            LOG.warn("Passing over {}", error.getMessage());
        } else {
            throw error;
        }
    }

    static String describe(SinkRecord record) {
        return "offset " + record.originalKafkaOffset() + " of " + record.originalTopic() + "-"
                + record.originalKafkaPartition();
    }

    /** Waits until the dead-letter queue has all that was reported. */
    void flush() {
        try {
            for (Future<Void> report : unacknowledged) {
                report.get();
            }
            unacknowledged.clear();
        } catch (ExecutionException failed) {
            throw new ConnectException("the dead-letter queue did not take a bad record", failed.getCause());
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            throw new ConnectException(interrupted);
        }
    }
}
