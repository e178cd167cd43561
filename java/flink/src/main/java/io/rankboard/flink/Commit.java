package io.rankboard.flink;

import java.io.IOException;
import java.util.OptionalLong;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;

/**
 * One lane's events between two checkpoints.
 *
 * @param run which start of the job made it. It tells a committer which commits may have been sent before.
 */
record Commit(String source, long run, EventLog events) {
    static long runOf(OptionalLong restoredCheckpoint, TaskInfo task) {
        return restoredCheckpoint.orElse(0) << 16 | task.getAttemptNumber() & 0xffff;
    }

    static final class Serializer implements SimpleVersionedSerializer<Commit> {
        @Override
        public int getVersion() {
            return 1;
        }

        @Override
        public byte[] serialize(Commit commit) throws IOException {
            DataOutputSerializer out = new DataOutputSerializer(commit.events.size() + 1024);
            out.writeUTF(commit.source);
            out.writeLong(commit.run);
            commit.events.writeTo(out);
            return out.getCopyOfBuffer();
        }

        @Override
        public Commit deserialize(int version, byte[] bytes) throws IOException {
            if (version != getVersion()) {
                throw new IOException("the sink's events have format " + version + ", which needs a later release");
            }
            DataInputDeserializer in = new DataInputDeserializer(bytes);
            return new Commit(in.readUTF(), in.readLong(), EventLog.readFrom(in));
        }
    }
}
