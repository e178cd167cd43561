package io.rankboard.client;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.lettuce.core.RedisClient;
import io.lettuce.core.api.StatefulRedisConnection;
import io.rankboard.client.Drivers.Kind;
import io.rankboard.client.error.RankboardException;
import io.rankboard.client.error.UncertainException;
import io.rankboard.client.error.UnconfirmedException;
import io.rankboard.client.error.UnreachableException;
import io.rankboard.client.lettuce.LettuceDriver;
import io.rankboard.testkit.Await;
import io.rankboard.testkit.Cluster;
import io.rankboard.testkit.Proxy;
import io.rankboard.testkit.Scores;
import io.rankboard.testkit.Sentinel;
import io.rankboard.testkit.Server;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Lost replies, hung servers, failovers and moving slots. */
class OutagesTest {
    private static final Duration LONG = Duration.ofSeconds(10);
    private static final List<Kind> BOTH = List.of(Kind.LETTUCE_RESP3, Kind.JEDIS_RESP2);

    @AutoClose
    private final Drivers drivers = new Drivers();

    @ParameterizedTest
    @EnumSource
    void aLostReplyNeverDoublesAWrite(Kind kind) {
        try (Server server = Server.start();
                Proxy proxy = new Proxy(server)) {
            loseReplies(drivers.server(kind, proxy.port()), server, proxy);
        }
    }

    @Test
    void lettuceReplaysNothingOnAConnectionThatItReconnects() {
        try (Server server = Server.start();
                Proxy proxy = new Proxy(server)) {
            StatefulRedisConnection<String, String> connection =
                    drivers.closing(RedisClient.create(proxy.url())).connect();
            loseReplies(drivers.on(LettuceDriver.sharing(connection)), server, proxy);
            assertEquals("still in step", connection.sync().echo("still in step"));
        }
    }

    private static void loseReplies(Rankboard rankboard, Server server, Proxy proxy) {
        Board board = rankboard.create("lb", Definition.of());
        proxy.loseReplyTo("RANK.INCR");
        assertEquals(Status.DUPLICATE, board.incr("ann", 1).status());
        proxy.loseReplyTo("RANK.INCR");
        assertThrows(
                UncertainException.class,
                () -> board.write(Write.incr("ann", 10).withoutId()));
        proxy.loseReplyTo("RANK.MINCR");
        assertThrows(
                UncertainException.class,
                board.write(Bulk.incr().add("ann", 100)).get(0)::get);
        proxy.loseReplyTo("RANK.FEED");
        assertEquals(
                Status.DUPLICATE,
                board.feed(List.of(Write.incr("ann", 1000))).get(0).get().status());
        proxy.loseReplyTo("RANK.TOP");
        assertEquals("[1 ann 1111]", board.top(1).toString());
        assertTrue(proxy.hasStruck());
        assertEquals(Map.of("ann", "1111"), Scores.of(server, "lb"));

        // Sent again, the set would wipe out the increment, which would then be a duplicate.
        proxy.loseReplyTo("RANK.FEED");
        assertThrows(
                UncertainException.class,
                board.feed(List.of(Write.set("ann", 10), Write.incr("ann", 5))).get(0)::get);
        assertEquals(Map.of("ann", "15"), Scores.of(server, "lb"));
        proxy.loseReplyTo("RANK.SNAPSHOT");
        assertEquals(1, board.snapshot(Snapshot.named("season").reset()).members());
        assertEquals(1, board.ranking(Query.of().view("season")).count());
        assertTrue(proxy.hasStruck());
    }

    @Test
    void aWriteThatTimedOutCountsOnceWhenItIsSentAgain() {
        try (Server server = Server.start()) {
            Rankboard patient = drivers.server(Kind.LETTUCE_RESP3, server.port());
            Board board = patient.create("lb", Definition.of());
            Board hasty =
                    patient.withTimeouts(Duration.ofSeconds(1), Duration.ZERO).open("lb");
            Write write = Write.incr("ann", 1);
            server.freeze();
            assertThrows(UncertainException.class, () -> hasty.write(write));
            assertThrows(UnreachableException.class, () -> hasty.incr("ann", 10));
            server.thaw();
            board.write(write);
            assertEquals(Map.of("ann", "1"), Scores.of(server, "lb"));
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"LETTUCE_RESP2", "JEDIS_RESP3"})
    void aRepeatIsNotConfirmedUntilTheReplicaHasTheFirstAttempt(Kind kind) {
        try (Server primary = Server.start();
                Server replica = primary.startReplica()) {
            Board plain = drivers.server(kind, primary.port()).create("lb", Definition.of());
            Board board = plain.confirmedBy(1, Duration.ofMillis(200));
            plain.confirmedBy(1, LONG).incr("ann", 1);
            replica.freeze();
            Write write = Write.incr("ann", 10);
            drivers.server(kind, primary.port()).open("lb").write(write);
            assertThrows(UnconfirmedException.class, () -> board.write(write));
            assertThrows(UnconfirmedException.class, () -> board.incr("ann", 100));
            replica.thaw();
            assertEquals(
                    Status.DUPLICATE, plain.confirmedBy(1, LONG).write(write).status());
            assertEquals(Map.of("ann", "111"), Scores.of(replica, "lb"));
        }
    }

    @Test
    void bothDriversFollowSentinel() {
        try (Sentinel sentinel = Sentinel.start()) {
            List<Board> boards = BOTH.stream()
                    .map(kind -> drivers.sentinel(kind, sentinel).create("lb", 2, Definition.of()))
                    .toList();
            boards.forEach(board -> board.confirmedBy(1, LONG).incr("ann", 1));
            readsFromReplicas(boards, List.of(sentinel.replica()));
            sentinel.failOver();
            boards.forEach(board -> board.incr("ann", 1));
            boards.forEach(board -> assertEquals(
                    "[1 ann 4]", board.ranking(Query.of().fromReplicas()).top(1).toString()));
        }
    }

    @Test
    void bothDriversFollowAClustersFailover() {
        try (Cluster cluster = Cluster.start(true)) {
            List<Board> boards = BOTH.stream()
                    .map(kind -> drivers.cluster(kind, cluster).create("lb", 6, Definition.of()))
                    .toList();
            boards.forEach(board -> addToAll(board.confirmedBy(1, LONG)));
            readsFromReplicas(boards, cluster.nodes().subList(3, 6));
            // The dead node is the only one that the clients were told of.
            cluster.failOver(cluster.nodes().get(0));
            boards.forEach(OutagesTest::addToAll);
            boards.forEach(
                    board -> assertEquals(40, board.count(Range.all().atLeast(4).atMost(4))));
        }
    }

    private static void addToAll(Board board) {
        board.writeAll(IntStream.range(0, 40)
                        .mapToObj(i -> Write.incr("m" + i, 1))
                        .toList())
                .forEach(Result::get);
    }

    private static void readsFromReplicas(List<Board> boards, List<Server> replicas) {
        for (Board board : boards) {
            replicas.forEach(replica -> replica.call("CONFIG", "RESETSTAT"));
            assertEquals(board.top(5), board.ranking(Query.of().fromReplicas()).top(5));
            assertTrue(replicas.stream()
                    .anyMatch(replica -> replica.call("INFO", "commandstats")
                            .toString()
                            .toLowerCase()
                            .contains("rank.top")));
        }
    }

    @Test
    void bothDriversFollowASlotToANewNode() {
        try (Cluster cluster = Cluster.start(false)) {
            List<Board> boards = BOTH.stream()
                    .map(kind -> drivers.cluster(kind, cluster).create("lb", 2, Definition.of()))
                    .toList();
            Server source = cluster.primaryOf("lb:0");
            Server target = cluster.addNode();
            Object slot = source.call("CLUSTER", "KEYSLOT", "lb:0");
            target.call("CLUSTER", "SETSLOT", slot, "IMPORTING", Cluster.id(source));
            source.call("CLUSTER", "SETSLOT", slot, "MIGRATING", Cluster.id(target));
            source.call("MIGRATE", "127.0.0.1", target.port(), "lb:0", 0, 10_000);
            boards.forEach(OutagesTest::addToAll);
            boards.forEach(board ->
                    assertEquals(3, board.nearFilled("m7", 1, 1).orElseThrow().size()));
            List.of(target, source).forEach(node -> node.call("CLUSTER", "SETSLOT", slot, "NODE", Cluster.id(target)));
            boards.forEach(OutagesTest::addToAll);
            boards.forEach(
                    board -> assertEquals(40, board.count(Range.all().atLeast(4).atMost(4))));
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"LETTUCE_RESP3", "JEDIS_RESP3"})
    void aDeadServerIsAnOutageAndItsReturnIsNoticed(Kind kind) {
        try (Server server = Server.start("appendonly yes", "appendfsync always")) {
            Board board = drivers.server(kind, server.port())
                    .withTimeouts(LONG, Duration.ofMillis(100))
                    .create("lb", Definition.of());
            server.kill();
            assertTrue(
                    assertThrows(RankboardException.class, () -> board.top(1)).isOutage());
            assertThrows(
                    UnreachableException.class,
                    () -> board.write(Write.incr("ann", 1).withoutId()));
            server.restart();
            Await.until("the board is read again", () -> board.count() == 0);
        }
    }
}
