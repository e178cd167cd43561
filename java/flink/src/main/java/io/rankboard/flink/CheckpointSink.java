package io.rankboard.flink;

import java.util.Collection;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.CommitterInitContext;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.SupportsCommitter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/** Events are numbered by the writer, stored in a checkpoint, and sent once that has completed. */
record CheckpointSink<T>(Settings settings, WriteMapper<T> mapper) implements LaneSink<T>, SupportsCommitter<Commit> {
    @Override
    public StatefulSinkWriter<T, Lane> startWriter(WriterInitContext context, Collection<Lane> lanes)
            throws InterruptedException {
        return new CheckpointWriter<>(settings, mapper, context, lanes);
    }

    @Override
    public Committer<Commit> createCommitter(CommitterInitContext context) {
        return new BoardCommitter(settings, context);
    }

    @Override
    public SimpleVersionedSerializer<Commit> getCommittableSerializer() {
        return new Commit.Serializer();
    }
}
