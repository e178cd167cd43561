package io.rankboard.flink;

import java.io.IOException;
import java.util.Collection;
import java.util.List;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.CommitterInitContext;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.SupportsCommitter;
import org.apache.flink.api.connector.sink2.SupportsWriterState;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/** Events are numbered by the writer, stored in a checkpoint, and sent once that has completed. */
record CheckpointSink<T>(Settings settings, WriteMapper<T> mapper)
        implements Sink<T>, SupportsWriterState<T, Lane>, SupportsCommitter<Commit> {
    @Override
    public SinkWriter<T> createWriter(WriterInitContext context) throws IOException {
        return restoreWriter(context, List.of());
    }

    @Override
    public StatefulSinkWriter<T, Lane> restoreWriter(WriterInitContext context, Collection<Lane> lanes)
            throws IOException {
        try {
            return new CheckpointWriter<>(settings, mapper, context, lanes);
        } catch (InterruptedException cancelled) {
            Thread.currentThread().interrupt();
            throw new IOException("cancelled while waiting for the board", cancelled);
        }
    }

    @Override
    public Committer<Commit> createCommitter(CommitterInitContext context) {
        return new BoardCommitter(settings, context);
    }

    @Override
    public SimpleVersionedSerializer<Lane> getWriterStateSerializer() {
        return new Lane.Serializer();
    }

    @Override
    public SimpleVersionedSerializer<Commit> getCommittableSerializer() {
        return new Commit.Serializer();
    }
}
