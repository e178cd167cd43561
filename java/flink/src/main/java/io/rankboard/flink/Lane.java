package io.rankboard.flink;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;

/** A writer's state: a source in the board, and the position after the last event that it has numbered. */
record Lane(String source, long position) {
    /**
     * The lanes that a writer has been dealt, or else a new one. It writes to the first. The others are left from a
     * higher parallelism, and are kept so that rescaling does not use up the board's sources.
     */
    static List<Lane> of(Settings settings, WriterInitContext context, Collection<Lane> restored) {
        List<Lane> lanes = new ArrayList<>(restored);
        if (lanes.isEmpty()) {
            // The subtask's number alone could name a lane that another subtask was dealt.
            long checkpoint = context.getRestoredCheckpointId().orElse(0);
            int subtask = context.getTaskInfo().getIndexOfThisSubtask();
            lanes.add(new Lane(settings.name() + "/" + checkpoint + "-" + subtask, 0));
        }
        return lanes;
    }

    static final class Serializer implements SimpleVersionedSerializer<Lane> {
        @Override
        public int getVersion() {
            return 1;
        }

        @Override
        public byte[] serialize(Lane lane) throws IOException {
            DataOutputSerializer out = new DataOutputSerializer(32);
            out.writeUTF(lane.source);
            out.writeLong(lane.position);
            return out.getCopyOfBuffer();
        }

        @Override
        public Lane deserialize(int version, byte[] bytes) throws IOException {
            if (version != getVersion()) {
                throw new IOException("the sink's state has format " + version + ", which needs a later release");
            }
            DataInputDeserializer in = new DataInputDeserializer(bytes);
            return new Lane(in.readUTF(), in.readLong());
        }
    }
}
