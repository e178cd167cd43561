package io.rankboard.flink;

import java.io.IOException;
import java.util.Collection;
import java.util.List;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.SupportsWriterState;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/** A sink whose writers keep lanes as their state, and wait for the board as they start. */
interface LaneSink<T> extends Sink<T>, SupportsWriterState<T, Lane> {
    StatefulSinkWriter<T, Lane> startWriter(WriterInitContext context, Collection<Lane> lanes)
            throws InterruptedException;

    @Override
    default SinkWriter<T> createWriter(WriterInitContext context) throws IOException {
        return restoreWriter(context, List.of());
    }

    @Override
    default StatefulSinkWriter<T, Lane> restoreWriter(WriterInitContext context, Collection<Lane> lanes)
            throws IOException {
        try {
            return startWriter(context, lanes);
        } catch (InterruptedException cancelled) {
            Thread.currentThread().interrupt();
            throw new IOException("cancelled while waiting for the board", cancelled);
        }
    }

    @Override
    default SimpleVersionedSerializer<Lane> getWriterStateSerializer() {
        return new Lane.Serializer();
    }
}
