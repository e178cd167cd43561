package io.rankboard.flink;

import io.rankboard.client.Bytes;
import io.rankboard.client.Feeder.Event;
import io.rankboard.client.Write;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;

/**
 * Events with consecutive positions, packed into bytes. Each is the number of its words, and then each word with its
 * length first. Numbers take seven bits to a byte, lowest first.
 */
final class EventLog {
    private final long start;
    private final DataOutputSerializer bytes;
    private long end;
    // Where the last read ended, since the next one usually goes on from there.
    private long readPosition;
    private int readOffset;

    /** The first event will have the position after {@code start}. */
    EventLog(long start) {
        this(start, 0);
    }

    private EventLog(long start, int capacity) {
        this.start = start;
        this.end = start;
        this.readPosition = start;
        this.bytes = new DataOutputSerializer(Math.max(64, capacity));
    }

    long start() {
        return start;
    }

    long end() {
        return end;
    }

    int size() {
        return bytes.length();
    }

    void add(Write write) throws IOException {
        List<Bytes> words = write.toEvent();
        writeNumber(words.size());
        for (Bytes word : words) {
            byte[] array = word.toByteArray();
            writeNumber(array.length);
            bytes.write(array);
        }
        end++;
    }

    /** The events with positions after {@code from}, up to {@code to}. */
    List<Event> read(long from, long to) throws IOException {
        if (from < readPosition) {
            readPosition = start;
            readOffset = 0;
        }
        DataInputDeserializer in = new DataInputDeserializer(bytes.getSharedBuffer(), readOffset, size() - readOffset);
        List<Event> events = new ArrayList<>();
        while (readPosition < Math.min(to, end)) {
            List<Bytes> words = new ArrayList<>();
            for (int left = readNumber(in); left > 0; left--) {
                byte[] word = new byte[readNumber(in)];
                in.readFully(word);
                words.add(Bytes.of(word));
            }
            if (++readPosition > from) {
                events.add(new Event(readPosition, Write.ofEvent(words)));
            }
        }
        readOffset = in.getPosition();
        return events;
    }

    void writeTo(DataOutputSerializer out) throws IOException {
        out.writeLong(start);
        out.writeLong(end);
        out.write(bytes.getSharedBuffer(), 0, size());
    }

    /** Takes the rest of the input. */
    static EventLog readFrom(DataInputDeserializer in) throws IOException {
        EventLog log = new EventLog(in.readLong(), in.available());
        log.end = in.readLong();
        log.bytes.write(in, in.available());
        return log;
    }

    private void writeNumber(int number) throws IOException {
        int rest = number;
        for (; rest >= 0x80; rest >>>= 7) {
            bytes.write(rest | 0x80);
        }
        bytes.write(rest);
    }

    private static int readNumber(DataInputDeserializer in) throws IOException {
        int first = in.readUnsignedByte();
        return first < 0x80 ? first : first & 0x7f | readNumber(in) << 7;
    }
}
