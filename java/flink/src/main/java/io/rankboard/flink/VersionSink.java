package io.rankboard.flink;

import io.rankboard.client.Write;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.SupportsWriterState;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/** Absolute values are sent at once, and confirmed at each checkpoint. */
record VersionSink<T>(Settings settings, WriteMapper<T> mapper) implements Sink<T>, SupportsWriterState<T, Lane> {
    @Override
    public SinkWriter<T> createWriter(WriterInitContext context) throws IOException {
        return restoreWriter(context, List.of());
    }

    @Override
    public StatefulSinkWriter<T, Lane> restoreWriter(WriterInitContext context, Collection<Lane> lanes)
            throws IOException {
        try {
            return new VersionWriter<>(settings, this::versioned, context, lanes);
        } catch (InterruptedException cancelled) {
            Thread.currentThread().interrupt();
            throw new IOException("cancelled while waiting for the board", cancelled);
        }
    }

    private Write versioned(T element) {
        Write write = mapper.toWrite(element);
        if (write != null && (write.verb() == Write.Verb.INCR || !write.hasVersion())) {
            throw new IllegalArgumentException("withVersions takes sets and removals that have a version, not " + write
                    + ", which would not be safe to repeat. Use exactlyOnce for it.");
        }
        return write;
    }

    @Override
    public SimpleVersionedSerializer<Lane> getWriterStateSerializer() {
        return new Lane.Serializer();
    }
}
