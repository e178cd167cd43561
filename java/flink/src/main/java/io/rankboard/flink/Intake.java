package io.rankboard.flink;

import io.rankboard.client.Schema;
import io.rankboard.client.Write;
import java.io.IOException;
import org.apache.flink.metrics.groups.SinkWriterMetricGroup;
import org.slf4j.LoggerFactory;

/** Maps and checks elements. A bad one must fail the job before a checkpoint holds it, or it would be passed over. */
final class Intake<T> {
    private final Settings settings;
    private final WriteMapper<T> mapper;
    private final Schema schema;
    private final SinkWriterMetricGroup metrics;
    private final Warnings warnings = new Warnings(LoggerFactory.getLogger(Intake.class));

    Intake(Settings settings, WriteMapper<T> mapper, Schema schema, SinkWriterMetricGroup metrics) {
        this.settings = settings;
        this.mapper = mapper;
        this.schema = schema;
        this.metrics = metrics;
    }

    void take(T element, EventLog log) throws IOException {
        Write write = mapper.toWrite(element);
        if (write == null) {
            return;
        }
        try {
            schema.check(write);
        } catch (IllegalArgumentException bad) {
            metrics.getNumRecordsSendErrorsCounter().inc();
            String message = "The board '" + settings.board() + "' cannot take " + write + ": " + bad.getMessage();
            if (!settings.skipsBadEvents()) {
                throw new IOException(message + ". Mend the mapper, or use skipBadEvents().");
            }
            warnings.warn(() -> message);
            return;
        }
        log.add(write);
        metrics.getNumRecordsSendCounter().inc();
    }
}
