package io.rankboard.flink;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.rankboard.client.Definition;
import io.rankboard.client.Write;
import io.rankboard.flink.Orders.Mode;
import io.rankboard.testkit.Await;
import io.rankboard.testkit.Cluster;
import io.rankboard.testkit.Scores;
import io.rankboard.testkit.Server;
import io.rankboard.testkit.kafka.Broker;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Kafka to Flink to real servers. Whatever breaks, the board ends as the sum of the orders or the job says why not. */
class SinkTest {
    private static final Duration PATIENT = Duration.ofMinutes(2);
    private static final int SHARDS = 6;
    private static final Set<Long> FAILED_AT = ConcurrentHashMap.newKeySet();

    @AutoClose
    private static final Broker BROKER = Broker.start();

    private static Flink flink;

    @BeforeAll
    static void startFlink(@TempDir Path folder) throws Exception {
        flink = new Flink(folder);
    }

    @AfterEach
    void cancelTheJob() {
        flink.cancel();
    }

    @AfterAll
    static void stopFlink() {
        flink.close();
    }

    private static RankboardSink sink(String url) {
        return RankboardSink.to(url, "lb").create(Definition.parse(Orders.FIELDS));
    }

    /** The board must also stay so, which a late double count would undo. */
    private static void awaitSum(Orders orders, Supplier<Map<String, String>> board) {
        Await.until(
                "the board is the sum of the orders", () -> orders.expected().equals(board.get()));
        flink.awaitCheckpoint();
        assertEquals(orders.expected(), board.get());
    }

    @ParameterizedTest
    @EnumSource
    void countsOnceThroughAKilledWorkerRescalesAndAFailover(Mode mode) throws Exception {
        Orders orders = new Orders(BROKER);
        AtomicBoolean quiet = new AtomicBoolean();
        CompletableFuture<Void> trade = CompletableFuture.runAsync(() -> {
            while (!quiet.get()) {
                orders.produce(500);
                LockSupport.parkNanos(100_000_000);
            }
        });
        try (Cluster cluster = Cluster.start(true)) {
            RankboardSink sink = sink(cluster.url()).shards(SHARDS);
            flink.submit(orders.job(flink.environment(2, PATIENT), mode, sink), null);
            flink.awaitCheckpoint();
            flink.replaceTaskManager();
            flink.awaitCheckpoint();
            for (int parallelism : new int[] {3, 1, 2}) {
                String savepoint = flink.stopWithSavepoint();
                flink.submit(orders.job(flink.environment(parallelism, PATIENT), mode, sink), savepoint);
                flink.awaitCheckpoint();
            }
            assertEquals(0, flink.restarts());

            Server primary = cluster.primaryOf("lb:0");
            Server replica = cluster.partnerOf(primary);
            primary.cutOffReplicas();
            Await.until("the primary has writes that its replica lacks", () -> offset(primary) > offset(replica) + 500);
            cluster.failOver(primary);
            primary.restart();

            quiet.set(true);
            trade.join();
            awaitSum(orders, () -> Scores.of(cluster, "lb", SHARDS));
            Object sources = replica.list("RANK.INFO", "lb:0")
                    .get(replica.list("RANK.INFO", "lb:0").indexOf("sources") + 1);
            assertEquals(2 * 3, ((List<?>) sources).size(), "one source for each subtask at the widest");
        } finally {
            quiet.set(true);
        }
    }

    private static long offset(Server server) {
        String info = server.call("INFO", "replication").toString();
        return Long.parseLong(info.replaceAll("(?s).*master_repl_offset:(\\d+).*", "$1"));
    }

    @ParameterizedTest
    @EnumSource
    void outlastsAnOutageThatOutlastsIdsAndCheckpoints(Mode mode) {
        try (Server server = Server.start("appendonly yes", "appendfsync always")) {
            Orders orders = new Orders(BROKER);
            RankboardSink sink = sink(server.url())
                    .create(Definition.parse(Orders.FIELDS + " DEDUP 1"))
                    .confirmedBy(0)
                    .bufferBytes(64 << 10);
            flink.submit(orders.job(flink.environment(2, Duration.ofSeconds(3)), mode, sink), null);
            orders.produce(1_000);
            awaitSum(orders, () -> Scores.of(server, "lb"));
            int restarts = flink.restarts();
            orders.produce(12_000);
            server.kill();
            Await.until("a checkpoint times out", () -> flink.restarts() > restarts);
            server.restart();
            awaitSum(orders, () -> Scores.of(server, "lb"));
        }
    }

    @ParameterizedTest
    @EnumSource
    void failsIfTheBoardHasLostWhatNoCheckpointHolds(Mode mode) {
        try (Server server = Server.start()) {
            Orders orders = new Orders(BROKER);
            RankboardSink sink = sink(server.url()).confirmedBy(0);
            flink.submit(orders.job(flink.environment(2, PATIENT), mode, sink), null);
            orders.produce(100);
            awaitSum(orders, () -> Scores.of(server, "lb"));
            server.call("SAVE");
            orders.produce(100);
            awaitSum(orders, () -> Scores.of(server, "lb"));
            String savepoint = flink.stopWithSavepoint();
            flink.submit(orders.job(flink.environment(1, PATIENT), mode, sink), savepoint);
            flink.awaitCheckpoint();

            // No order comes after this, so the sink must notice while it is idle.
            server.restart();
            assertFailure("has lost events that no checkpoint holds");

            server.call("DEL", "lb");
            flink.submit(orders.job(flink.environment(1, PATIENT), mode, sink), savepoint);
            assertFailure("there is no board 'lb'");
            assertEquals(0L, server.call("DBSIZE"));
        }
    }

    @Test
    void refusesToCountAgainFromAnOlderSavepointOrFromNone() {
        try (Server server = Server.start()) {
            Orders orders = new Orders(BROKER);
            RankboardSink sink = sink(server.url()).confirmedBy(0);
            flink.submit(orders.job(flink.environment(2, PATIENT), Mode.EXACTLY_ONCE, sink), null);
            String old = flink.stopWithSavepoint();
            flink.submit(orders.job(flink.environment(2, PATIENT), Mode.EXACTLY_ONCE, sink), old);
            orders.produce(100);
            awaitSum(orders, () -> Scores.of(server, "lb"));
            flink.cancel();

            for (String savepoint : new String[] {old, null}) {
                flink.submit(orders.job(flink.environment(3, PATIENT), Mode.EXACTLY_ONCE, sink), savepoint);
                assertFailure("would count again");
            }
            assertEquals(orders.expected(), Scores.of(server, "lb"));
        }
    }

    @Test
    void aBadEventFailsTheJobBeforeItIsLostUnlessItIsToBeSkipped() {
        try (Server server = Server.start()) {
            WriteMapper<Double> mapper = amount -> amount == 0 ? null : Write.incr("ann", amount, 1);
            runOnce(sink(server.url()).confirmedBy(0).exactlyOnce(mapper), 1.5, 0.001, 0.0, 2.0);
            assertFailure("'0.001' does not fit the field 'sales'");
            runOnce(sink(server.url()).confirmedBy(0).withVersions(mapper), 1.5);
            assertFailure("sets and removals that have a version");
            assertEquals(Map.of(), Scores.of(server, "lb"));

            // The second of the large amounts overflows, which only the server can tell.
            runOnce(
                    sink(server.url()).confirmedBy(0).skipBadEvents().exactlyOnce(mapper),
                    1.5,
                    0.001,
                    0.0,
                    9e16,
                    9e16,
                    2.0);
            assertEquals("", flink.awaitEnd());
            assertEquals(Map.of("ann", "90000000000000003.50 3"), Scores.of(server, "lb"));
            runOnce(sink(server.url()).confirmedBy(0).name("more").exactlyOnce(mapper), 9e16);
            assertFailure("refused 1 events");
        }
    }

    @Test
    void twoSinksOnOneBoardNeedNamesOfTheirOwn() {
        try (Server server = Server.start()) {
            for (String second : List.of("flink", "other")) {
                server.call("FLUSHALL");
                StreamExecutionEnvironment environment = withoutRestarts();
                for (String name : List.of("flink", second)) {
                    environment
                            .fromData(1, 2)
                            .sinkTo(sink(server.url())
                                    .confirmedBy(0)
                                    .name(name)
                                    .exactlyOnce(amount -> Write.incr("ann", amount, 1)));
                }
                flink.submit(environment, null);
                String failure = flink.awaitEnd();
                assertEquals(second.equals("flink"), failure.contains("BoardOutOfStepException"), failure);
            }
            assertEquals(Map.of("ann", "6.00 4"), Scores.of(server, "lb"));
        }
    }

    @Test
    void aBatchJobWhoseCommitterRestartsGoesOnWhereItWas() {
        try (Server server = Server.start()) {
            StreamExecutionEnvironment environment = flink.environment(1, PATIENT);
            environment
                    .setRuntimeMode(RuntimeExecutionMode.BATCH)
                    .fromSequence(1, 12_000)
                    .sinkTo(sink(server.url()).exactlyOnce(n -> Write.incr("ann", 1, 1)));
            flink.submit(environment, null);
            // With no replica to confirm it, the first slice is as far as the committer gets.
            Await.until(
                    "the first slice has arrived",
                    () -> !Scores.of(server, "lb").isEmpty());
            server.call("CONFIG", "RESETSTAT");
            server.call("ACL", "SETUSER", "default", "-rank.feed");
            Await.until(
                    "the committer has failed",
                    () -> server.call("INFO", "errorstats").toString().contains("NOPERM"));
            server.call("ACL", "SETUSER", "default", "+@all");
            try (Server replica = server.startReplica()) {
                assertEquals("", flink.awaitEnd());
                assertEquals(Map.of("ann", "12000.00 12000"), Scores.of(replica, "lb"));
            }
        }
    }

    @Test
    void subtasksThatRestartByThemselvesCountOnce() {
        try (Server server = Server.start()) {
            StreamExecutionEnvironment environment = flink.environment(3, PATIENT);
            // Nothing is shuffled, so each subtask is a region that fails and recovers alone.
            environment
                    .fromSequence(1, 6_000)
                    .sinkTo(sink(server.url()).confirmedBy(0).exactlyOnce(n -> {
                        LockSupport.parkNanos(500_000);
                        if (n % 1_700 == 0 && FAILED_AT.add(n)) {
                            throw new IllegalStateException("a fault in the job");
                        }
                        return Write.incr("ann", n, 1);
                    }));
            flink.submit(environment, null);
            assertEquals("", flink.awaitEnd());
            assertEquals(3, FAILED_AT.size());
            assertEquals(Map.of("ann", "18003000.00 6000"), Scores.of(server, "lb"));
        }
    }

    private static StreamExecutionEnvironment withoutRestarts() {
        return new StreamExecutionEnvironment(new Configuration().set(RestartStrategyOptions.RESTART_STRATEGY, "none"))
                .setParallelism(1);
    }

    /** A bounded job with no checkpoints, which is not restarted. */
    private static void runOnce(Sink<Double> sink, Double... amounts) {
        StreamExecutionEnvironment environment = withoutRestarts();
        environment.fromData(amounts).sinkTo(sink);
        flink.submit(environment, null);
    }

    private static void assertFailure(String expected) {
        String failure = flink.awaitEnd();
        assertTrue(failure.contains(expected), failure);
    }
}
