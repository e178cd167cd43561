package io.rankboard.client;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.rankboard.client.error.MissingBoardException;
import io.rankboard.client.error.RankboardException;
import io.rankboard.client.error.RefusedException;
import io.rankboard.client.error.ShardMismatchException;
import io.rankboard.client.lettuce.LettuceDriver;
import io.rankboard.testkit.Await;
import io.rankboard.testkit.Server;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Opening and creating boards, and what they refuse. */
class LayoutTest {
    @AutoClose
    private final Server server = Server.start();

    @AutoClose
    private final Rankboard rankboard = Rankboard.on(LettuceDriver.connect(server.url()));

    @Test
    void aWrongShardCountIsRefused() {
        rankboard.create("lb", 4, Definition.of());
        rankboard.create("one", Definition.of());
        assertThrows(ShardMismatchException.class, () -> rankboard.open("lb"));
        assertThrows(ShardMismatchException.class, () -> rankboard.open("lb", 3));
        assertThrows(ShardMismatchException.class, () -> rankboard.open("one", 2));
        assertThrows(MissingBoardException.class, () -> rankboard.open("lb", 5));
        assertThrows(MissingBoardException.class, () -> rankboard.create("lb", 5, Definition.of()));
        assertThrows(MissingBoardException.class, () -> rankboard.open("absent"));
        assertThrows(RefusedException.class, () -> rankboard.create("lb", 4, Definition.parse("FIELD other")));
        server.call("SET", "text", "x");
        assertThrows(RefusedException.class, () -> rankboard.open("text"));
    }

    @Test
    void anInterruptedCreationIsCompletedButALostShardIsNot() {
        server.call("RANK.CREATE", "lb:2");
        Board board = rankboard.create("lb", 4, Definition.of());
        server.call("DEL", "lb:" + board.shardOf("ann"));
        assertThrows(MissingBoardException.class, () -> board.top(1));
        assertThrows(MissingBoardException.class, () -> board.incr("ann", 1));
        assertThrows(MissingBoardException.class, () -> board.purge("ann"));
        assertThrows(MissingBoardException.class, () -> board.feeder("log"));
        assertEquals(3L, server.call("DBSIZE"));
    }

    @Test
    void severalProcessesMayCreateOneBoardAtOnce() {
        for (int round = 0; round < 20; round++) {
            String name = "race" + round;
            IntStream.range(0, 4)
                    .parallel()
                    .forEach(i -> rankboard.create(name, 8, Definition.of()).incr("ann", 1));
            assertEquals("[1 ann 4]", rankboard.open(name, 8).top(1).toString());
        }
    }

    @Test
    void aMemberInTheWrongShardIsReported() {
        Board board = rankboard.create("lb", 2, Definition.of());
        server.call("RANK.INCR", "lb:" + (1 - board.shardOf("ann")), "ann", 1);
        assertThrows(ShardMismatchException.class, () -> board.top(1));
    }

    @Test
    void aFullOrStrictServerIsStillRead() {
        Board board = rankboard.create("lb", 3, Definition.of());
        IntStream.range(0, 200).forEach(i -> board.incr("m" + i, i));
        server.call("CONFIG", "SET", "maxmemory", 1, "rank.max-rows", 50);
        assertEquals(200, board.rows().count());
        assertEquals(100, board.get("m100").orElseThrow().rank());
        assertTrue(assertThrows(RefusedException.class, () -> board.incr("m1", 1))
                .getMessage()
                .startsWith("OOM"));
    }

    @Test
    void aWrongPasswordIsNoOutage() {
        server.call("ACL", "SETUSER", "app", "on", ">right", "~*", "+@all");
        String url = "redis://app:%s@127.0.0.1:" + server.port();
        // Now and then, Lettuce reports only that the connection closed.
        Await.until(
                "the login is refused",
                () -> assertThrows(RankboardException.class, () -> LettuceDriver.connect(url.formatted("wrong")))
                        instanceof RefusedException);
        try (Rankboard own = Rankboard.on(LettuceDriver.connect(url.formatted("right")))) {
            assertEquals(0, own.create("lb", Definition.of()).count());
        }
    }

    @Test
    void aPasswordThatIsNotEscapedIsRefusedAndNotQuoted() {
        for (String password : List.of("s3cret#1", "s3cret?x", "s3cret/x", "s3cret x")) {
            String url = "redis://app:" + password + "@127.0.0.1:" + server.port();
            String message = assertThrows(IllegalArgumentException.class, () -> LettuceDriver.checkUrl(url))
                    .getMessage();
            assertTrue(message.contains("%XX") && !message.contains("s3cret"), message);
        }
    }

    @Test
    void theSchemaRefusesWhatTheServerWouldAndNoMore() {
        Board board = rankboard.create(
                "lb", Definition.parse("FIELD a DECIMAL 1 FIELD r RATIO a b 1 FIELD b GROUP g PERIOD DAY"));
        List<Write> good = List.of(
                Write.incr("m", new BigDecimal("1.50"), -2)
                        .in("g", "1")
                        .meta("2")
                        .at(Instant.now())
                        .id("3"),
                Write.incr("m", Map.of("b", 1e3))
                        .alsoSet("a", 2)
                        .view("all")
                        .ifEqual(1.5, -2)
                        .persist(),
                Write.set("").meta("x".repeat(65_536)).version(1).view("all").ifPresent(),
                Write.set("m", 1, 2).best(),
                Write.set("m", 1).view("Day"),
                Write.remove("m"));
        for (Write write : good) {
            board.schema().check(write);
            board.write(write);
        }
        List<Write> bad = List.of(
                Write.incr("m", 0.25),
                Write.incr("m", 1, 2, 3),
                Write.incr("m", Long.MAX_VALUE),
                Write.incr("m", Double.NaN),
                Write.incr("m", Double.NEGATIVE_INFINITY),
                Write.incr("m", new BigDecimal("1e-999999999")),
                Write.incr("m", Map.of("r", 1)),
                Write.incr("m", 1).in("h", "x"),
                Write.incr("m", 1).in("g", "x".repeat(4_097)),
                Write.incr("m", 1).at(Instant.ofEpochMilli(1_800_000_000)),
                Write.incr("m", 1).at(Instant.ofEpochMilli(1_800_000_000_000_000L)),
                Write.incr("m", 1).best(),
                Write.incr("m", 1).meta("a").meta("b"),
                Write.incr("m", 1).view("week"),
                Write.remove("m").at(Instant.now()),
                Write.remove("m").id("x"),
                Write.set("m", 1),
                Write.set("m", 1).allViews().version(0),
                Write.incr("m".repeat(4_097), 1));
        for (Write write : bad) {
            assertThrows(IllegalArgumentException.class, () -> board.schema().check(write), write::toString);
            assertThrows(RefusedException.class, () -> board.write(write), write::toString);
        }
    }
}
