package io.rankboard.spring;

import static io.rankboard.spring.App.PATIENT;
import static io.rankboard.spring.App.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.micrometer.core.instrument.MeterRegistry;
import io.rankboard.client.Board;
import io.rankboard.client.Extra;
import io.rankboard.client.Query;
import io.rankboard.client.Range;
import io.rankboard.client.Rankboard;
import io.rankboard.client.Ranking;
import io.rankboard.client.Row;
import io.rankboard.client.Write;
import io.rankboard.client.error.RefusedException;
import io.rankboard.spring.Answer.Origin;
import io.rankboard.testkit.Await;
import io.rankboard.testkit.Server;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The cache and the meters, while the server is well. */
class ReadsTest {
    private Server server;
    private App app;
    private Leaderboard board;

    @BeforeEach
    void start() {
        server = Server.start();
        app = App.start(App.on("lettuce", server.port()) + PATIENT + """
                rankboard.cache: {ttl: 1h, max-rows: 200}
                rankboard.boards: [{name: game, groups: [club]}, {name: other}]
                """);
        board = app.board();
        board.writeAll(IntStream.rangeClosed(1, 30)
                .mapToObj(i -> Write.incr("m" + i, i).in("club", "c" + i % 2))
                .toList());
    }

    @AfterEach
    void stop() {
        app.close();
        server.close();
    }

    @Test
    void eachReadHasItsOwnEntryAndAgreesWithTheClient() {
        Board plain = app.context().getBean(Rankboard.class).open("game");
        Query club = Query.of().in("club", "c1");
        Range low = Range.all().below(5);
        String position = plain.ranking(Query.of().with(Extra.POSITION))
                .get("m9")
                .flatMap(Row::position)
                .orElseThrow();
        for (Origin origin : List.of(Origin.LIVE, Origin.CACHE)) {
            check(origin, plain.count(), board.count());
            check(origin, plain.count(low), board.count(low));
            check(origin, plain.top(2), board.top(2));
            check(origin, plain.top(2, 2), board.top(2, 2));
            check(origin, plain.ranking(club).top(2), board.ranking(club).top(2));
            check(
                    origin,
                    List.of(),
                    app.context().getBean(Leaderboards.class).get("other").top(2));
            check(origin, plain.page(2, 2), board.page(2, 2));
            check(origin, plain.pageOf("m9", 2), board.pageOf("m9", 2));
            check(origin, plain.after(position, 2), board.after(position, 2));
            check(origin, plain.before(position, 2), board.before(position, 2));
            check(origin, plain.get("m9"), board.get("m9"));
            check(origin, plain.get("nobody"), board.get("nobody"));
            check(origin, plain.near("m9", 1, 2), board.near("m9", 1, 2));
            check(origin, plain.among(List.of("m1", "m9")), board.among(List.of("m1", "m9")));
            check(origin, plain.byScore(low, 1, 2), board.byScore(low, 1, 2));
            check(origin, plain.place(12), board.read("count", ranking -> ranking.place(12)));
        }
        assertThrows(UnsupportedOperationException.class, board.top(2).orThrow().value()::clear);
    }

    private static <T> void check(Origin origin, T expected, Read<T> read) {
        Answer<T> answer = read.orThrow();
        assertEquals(expected, answer.value());
        assertEquals(origin, answer.origin());
        assertFalse(answer.delayed());
    }

    @Test
    void aCrowdSharesOneLoad() {
        server.freeze();
        List<CompletableFuture<String>> answers = IntStream.range(0, 20)
                .mapToObj(i -> new CompletableFuture<String>())
                .toList();
        List<Thread> crowd = answers.stream()
                .map(answer -> new Thread(
                        () -> answer.completeAsync(() -> text(board.top(1).orThrow()), Runnable::run)))
                .toList();
        crowd.forEach(Thread::start);
        Await.until(
                "all wait", () -> crowd.stream().allMatch(thread -> thread.getState() == Thread.State.TIMED_WAITING));
        server.thaw();
        answers.forEach(answer -> assertEquals("[1 m30 30]", answer.join()));
        assertEquals(1, App.calls(server, "rank.top"));
    }

    @Test
    void theCacheIsBoundedInRows() {
        IntStream.range(30, 90).forEach(count -> board.top(count).orThrow());
        double rows = app.meters().get("rankboard.cache.rows").gauge().value();
        assertTrue(rows >= 30 && rows <= 200, "rows: " + rows);
    }

    @Test
    void aCallersMistakeIsThrownAndIsNoOutage() {
        MeterRegistry meters = app.meters();
        Read<List<Row>> unknown = board.ranking(Query.of().view("no-such-view")).top(3);
        assertThrows(RefusedException.class, () -> unknown.orElse(List::of));
        assertThrows(IllegalArgumentException.class, () -> board.top(-1).orElse(List::of));
        assertThrows(RefusedException.class, () -> board.incr("m1", 2.5));
        assertThrows(
                IllegalArgumentException.class,
                () -> app.context().getBean(Leaderboards.class).get("gmae"));
        assertEquals(1, meters.get("rankboard.up").tag("board", "game").gauge().value());

        board.incr("m1", 1);
        board.read("size", Ranking::count).orThrow();
        board.read("size", Ranking::count).orThrow();
        assertEquals(List.of(1L, 1L, 2L, 0L), counts(meters, "rankboard.reads", "live", "cache", "error", "fallback"));
        assertEquals(List.of(1L, 1L, 0L), counts(meters, "rankboard.writes", "done", "error", "uncertain"));
        assertTrue(app.health().matches("UP \\{game=\\{.*members=30.*other=.*"), app.health());
    }

    private static List<Long> counts(MeterRegistry meters, String name, String... results) {
        return List.of(results).stream()
                .map(result -> meters.get(name)
                        .tags("board", "game", "result", result)
                        .timer()
                        .count())
                .toList();
    }
}
