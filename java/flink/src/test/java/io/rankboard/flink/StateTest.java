package io.rankboard.flink;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.rankboard.client.Bytes;
import io.rankboard.client.Feeder.Event;
import io.rankboard.client.Write;
import java.io.IOException;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What savepoints hold. The bytes of a released format stay as they are here, and must go on opening. */
class StateTest {
    private static final byte[] LANE_1 = HexFormat.of().parseHex("0009666c696e6b2f302d31" + "000000000000002a");
    private static final byte[] COMMIT_1 = HexFormat.of()
            .parseHex("0009666c696e6b2f302d31" + "0000000000000007" + "0000000000000028" + "000000000000002a"
                    + "0304494e435203616e6e03312e35" + "020352454d02626f");

    @Test
    void format1Opens() throws IOException {
        assertEquals(new Lane("flink/0-1", 42), new Lane.Serializer().deserialize(1, LANE_1));
        Commit commit = new Commit.Serializer().deserialize(1, COMMIT_1);
        assertEquals(List.of("flink/0-1", 7L), List.of(commit.source(), commit.run()));
        assertEquals(
                "[Event[position=41, write=INCR ann 1.5], Event[position=42, write=REM bo]]",
                commit.events().read(0, 99).toString());
        assertArrayEquals(COMMIT_1, new Commit.Serializer().serialize(commit));
        assertThrows(IOException.class, () -> new Commit.Serializer().deserialize(2, COMMIT_1));
    }

    @Test
    void anyPartOfALogIsReadBackInAnyOrder() throws IOException {
        List<Write> writes = IntStream.range(0, 40)
                .mapToObj(i -> Write.incr(Bytes.of(new byte[] {(byte) -i}), i).meta("x".repeat(i * i * i)))
                .toList();
        EventLog written = new EventLog(100);
        for (Write write : writes) {
            written.add(write);
        }
        Commit.Serializer serializer = new Commit.Serializer();
        EventLog log = serializer
                .deserialize(1, serializer.serialize(new Commit("a", 0, written)))
                .events();
        for (int[] range : new int[][] {{0, 10}, {10, 25}, {30, 40}, {5, 6}, {6, 6}, {39, 40}}) {
            List<Event> events = log.read(100 + range[0], 100 + range[1]);
            assertEquals(
                    writes.subList(range[0], range[1]).stream()
                            .map(Write::toEvent)
                            .toList(),
                    events.stream().map(event -> event.write().toEvent()).toList());
        }
    }
}
