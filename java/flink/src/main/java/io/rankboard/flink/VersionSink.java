package io.rankboard.flink;

import io.rankboard.client.Write;
import java.util.Collection;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;

/** Absolute values are sent at once, and confirmed at each checkpoint. */
record VersionSink<T>(Settings settings, WriteMapper<T> mapper) implements LaneSink<T> {
    @Override
    public StatefulSinkWriter<T, Lane> startWriter(WriterInitContext context, Collection<Lane> lanes)
            throws InterruptedException {
        return new VersionWriter<>(settings, this::versioned, context, lanes);
    }

    private Write versioned(T element) {
        Write write = mapper.toWrite(element);
        if (write != null && (write.verb() == Write.Verb.INCR || !write.hasVersion())) {
            throw new IllegalArgumentException("withVersions takes sets and removals that have a version, not " + write
                    + ", which would not be safe to repeat. Use exactlyOnce for it.");
        }
        return write;
    }
}
