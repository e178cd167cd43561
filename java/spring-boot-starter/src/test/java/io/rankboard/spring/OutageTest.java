package io.rankboard.spring;

import static io.rankboard.spring.App.ONE_BOARD;
import static io.rankboard.spring.App.PATIENT;
import static io.rankboard.spring.App.UNCACHED;
import static io.rankboard.spring.App.prompt;
import static io.rankboard.spring.App.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.micrometer.core.instrument.MeterRegistry;
import io.rankboard.client.Row;
import io.rankboard.client.Status;
import io.rankboard.client.Write;
import io.rankboard.client.error.MissingBoardException;
import io.rankboard.client.error.RankboardException;
import io.rankboard.client.error.UnreachableException;
import io.rankboard.spring.Answer.Origin;
import io.rankboard.testkit.Await;
import io.rankboard.testkit.Proxy;
import io.rankboard.testkit.Server;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A server that hangs, is down, loses a reply or loses the board. */
class OutageTest {
    private final Server server = Server.start();

    @AfterEach
    void stopServer() {
        server.close();
    }

    @Test
    void aFullServerIsReadFromTheStart() {
        server.call("RANK.INCR", "game", "mira", 5);
        server.call("CONFIG", "SET", "maxmemory", 1);
        try (App app = App.start(App.on("lettuce", server.port()) + ONE_BOARD + UNCACHED)) {
            assertEquals("[1 mira 5]", prompt(app.board().top(3)).value().toString());
        }
    }

    /** The library's own timeout is beyond the test's, so only the starter's can end these waits. */
    @ParameterizedTest
    @ValueSource(strings = {"lettuce", "jedis"})
    void aHungServerHoldsUpNoCaller(String library) {
        String limits = """
                spring.data.redis.timeout: 1h
                rankboard.startup-timeout: 60s
                rankboard.reads: {threads: 3, queue: 5}
                rankboard.writes.timeout: 1s
                """;
        try (App app = App.start(App.on(library, server.port()) + ONE_BOARD + UNCACHED + limits)) {
            Leaderboard board = app.board();
            MeterRegistry meters = app.meters();
            server.call("RANK.INCR", "game", "mira", 5);
            Answer<List<Row>> good = prompt(board.top(3));

            server.freeze();
            assertEquals(
                    new Answer<>(good.value(), true, Origin.LAST_GOOD, good.asOf()),
                    board.top(3).orElse(List::of));
            Instant lastNight = Instant.parse("2026-03-10T02:00:00Z");
            assertEquals(
                    new Answer<>(7L, true, Origin.FALLBACK, lastNight),
                    board.count().orElse(() -> 7L, lastNight));
            assertThrows(UnreachableException.class, board.get("mira")::orThrow);
            assertEquals(0, meters.get("rankboard.up").gauge().value());

            List<CompletableFuture<Answer<List<Row>>>> crowd = IntStream.range(10, 110)
                    .mapToObj(count -> CompletableFuture.supplyAsync(
                            () -> board.top(count).orElse(List::of), task -> new Thread(task).start()))
                    .toList();
            crowd.forEach(answer -> assertEquals(Origin.FALLBACK, answer.join().origin()));
            assertTrue(
                    meters.get("rankboard.queued").tag("kind", "reads").gauge().value() <= 5);
            assertEquals(
                    101,
                    meters.get("rankboard.reads")
                            .tag("result", "fallback")
                            .timer()
                            .count());
            Await.until("only this application's 3 threads read", () -> threads("rankboard-reads") <= 3);

            Write sale = Write.incr("mira", 10);
            assertTrue(assertThrows(RankboardException.class, () -> board.write(sale))
                    .isOutage());
            assertTrue(app.health().startsWith("DOWN"));

            server.thaw();
            Await.until("the write goes through", () -> board.write(sale) != null);
            Await.until("it has counted once", () -> text(prompt(board.top(3))).equals("[1 mira 15]"));
            assertEquals(1, meters.get("rankboard.up").gauge().value());
        }
    }

    private static long threads(String prefix) {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().startsWith(prefix))
                .count();
    }

    @ParameterizedTest
    @ValueSource(strings = {"lettuce", "jedis"})
    void aLostReplyCountsOnce(String library) {
        try (Proxy proxy = new Proxy(server);
                App app = App.start(App.on(library, proxy.port()) + ONE_BOARD + PATIENT)) {
            proxy.loseReplyTo("RANK.INCR");
            assertEquals(Status.DUPLICATE, app.board().incr("mira", 5).status());
            assertEquals("[1 mira 5]", text(app.board().top(3).orThrow()));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"lettuce", "jedis"})
    void itStartsWithoutTheServerAndNeverReplacesALostBoard(String library) {
        server.kill();
        try (LogLines log = new LogLines();
                App app = App.start(App.on(library, server.port()) + ONE_BOARD + UNCACHED)) {
            Leaderboard board = app.board();
            assertEquals(Origin.FALLBACK, board.top(3).orElse(List::of).origin());
            assertThrows(UnreachableException.class, () -> board.incr("mira", 1));
            assertTrue(app.health().startsWith("DOWN"));

            server.restart();
            Await.until("it has made the board unasked", () -> log.has("has been created empty"));
            Write sale = Write.incr("mira", 5);
            Await.until("it takes writes", () -> board.write(sale) != null);
            assertEquals("[1 mira 5]", text(prompt(board.top(3))));

            server.restart();
            Await.until("health tells of the loss", () -> app.health().matches("DOWN.*there is no board 'game'.*"));
            assertTrue(log.has("cannot be used: there is no board 'game'"));
            app.context().stop();
            app.context().start();
            assertThrows(MissingBoardException.class, () -> board.incr("mira", 1));
            Answer<List<Row>> stale = board.top(3).orElse(List::of);
            assertEquals("LAST_GOOD [1 mira 5]", stale.origin() + " " + text(stale));
            assertEquals(0L, server.call("DBSIZE"));

            server.call("RANK.CREATE", "game");
            Await.until(
                    "it serves the board that replaces it",
                    () -> text(prompt(board.top(3))).equals("[]"));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"lettuce", "jedis"})
    void itStartsBesideAHungServer(String library) {
        server.freeze();
        String limits =
                "spring.data.redis.timeout: 1h\nrankboard.startup-timeout: 500ms\nrankboard.writes.timeout: 300ms";
        try (App app = App.start(App.on(library, server.port()) + ONE_BOARD + limits)) {
            assertTrue(app.board().count().orElse(() -> -1L).delayed());
            assertThrows(UnreachableException.class, () -> app.board().incr("mira", 1));
            server.thaw();
            assertEquals(0, prompt(app.board().count()).value());
        }
    }

    @Test
    void aLostShardStopsNeitherTheApplicationNorIsItReplaced() {
        server.call("RANK.INCR", "game:0", "mira", 5);
        try (App app =
                App.start(App.on("lettuce", server.port()) + PATIENT + "rankboard.boards: [{name: game, shards: 2}]")) {
            assertThrows(MissingBoardException.class, app.board().count()::orThrow);
            assertTrue(app.health().contains("the shard 'game:1' is missing"));
            assertEquals(1L, server.call("DBSIZE"));
            server.call("RANK.CREATE", "game:1");
            assertEquals(1, prompt(app.board().count()).value());
        }
    }

    @Test
    void aBadDefinitionThatIsFoundLateLeavesTheApplicationServing() {
        server.kill();
        try (App app = App.start(App.on("lettuce", server.port()) + "rankboard.boards: [{name: game, no-all: true}]")) {
            server.restart();
            Await.until("health gives the server's reason", () -> app.health().matches("DOWN.*NOALL.*"));
            assertEquals(Origin.FALLBACK, app.board().top(3).orElse(List::of).origin());
            assertFalse(app.board().opener.isOpen());
        }
    }

    @Test
    void anAnswerStandsInOnlyForAsLongAsItIsKept() {
        try (App app =
                App.start(App.on("lettuce", server.port()) + ONE_BOARD + UNCACHED + "rankboard.cache.keep: 300ms")) {
            prompt(app.board().count());
            server.kill();
            Await.until(
                    "it is dropped", () -> app.board().count().orElse(() -> -1L).origin() == Origin.FALLBACK);
        }
    }
}
