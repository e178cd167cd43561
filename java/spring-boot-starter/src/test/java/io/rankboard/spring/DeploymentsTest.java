package io.rankboard.spring;

import static io.rankboard.spring.App.PATIENT;
import static io.rankboard.spring.App.UNCACHED;
import static io.rankboard.spring.App.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.rankboard.client.Result;
import io.rankboard.client.Write;
import io.rankboard.testkit.Await;
import io.rankboard.testkit.Cluster;
import io.rankboard.testkit.Sentinel;
import io.rankboard.testkit.Server;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each library on each kind of deployment: a sharded board, reads from replicas, a restart and a failover. */
class DeploymentsTest {
    private static final String BOARD = PATIENT + UNCACHED + """
            rankboard.reads.replicas: true
            rankboard.boards: [{name: game, shards: 4, fields: [{name: sales, digits: 2}]}]
            """;

    private static Cluster cluster;

    @BeforeAll
    static void startCluster() {
        cluster = Cluster.start(true);
    }

    @AfterAll
    static void stopCluster() {
        cluster.close();
    }

    @ParameterizedTest
    @ValueSource(strings = {"lettuce", "jedis"})
    void aPrimaryWithALoginAndADatabase(String library) {
        try (Server primary = Server.start();
                Server replica = primary.startReplica()) {
            for (Server server : List.of(primary, replica)) {
                server.call("ACL", "SETUSER", "shop", "on", ">secret", "~*", "+@all");
            }
            String login = "spring.data.redis.username: shop\nspring.data.redis.password: secret\n";
            try (App app =
                    App.start(BOARD + App.on(library, primary.port()) + login + "spring.data.redis.database: 3")) {
                exercise(app, List.of(primary, replica));
                assertEquals(0L, primary.call("DBSIZE"));
                assertTrue(replica.call("CLIENT", "LIST").toString().matches("(?s).* db=3 [^\n]* user=shop .*"));

                primary.kill();
                assertEquals("[1 mira 10.30]", text(App.prompt(app.board().top(1))));
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"lettuce", "jedis"})
    void underSentinel(String library) {
        try (Sentinel set = Sentinel.start();
                App app = App.start(BOARD + sentinel(library, set))) {
            exercise(app, List.of(set.primary(), set.replica()));
            survive(app, () -> {
                set.failOver();
                return set.primary();
            });
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"lettuce", "jedis"})
    void inACluster(String library) {
        cluster.nodes().stream().filter(Server::isPrimary).forEach(node -> node.call("FLUSHALL"));
        String nodes = cluster.url().substring("redis://".length());
        String redis = "spring.data.redis: {client-type: %s, cluster.nodes: '%s'}";
        try (App app = App.start(BOARD + redis.formatted(library, nodes))) {
            exercise(app, cluster.nodes());
            Server old =
                    cluster.primaryOf(app.board().call(board -> board.keys().get(board.shardOf("mira"))));
            Server heir = survive(app, () -> cluster.failOver(old));
            old.restart();
            heir.awaitReplica(old);
            heir.call("FLUSHALL");
            for (Server node : cluster.nodes()) {
                Await.until(
                        "every shard has a replica again",
                        () -> node.list("CLUSTER", "SLOTS").stream().allMatch(range -> ((List<?>) range).size() == 4));
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"lettuce", "jedis"})
    void itStartsWhileTheSentinelsPrimaryIsDown(String library) {
        try (Sentinel set = Sentinel.start()) {
            set.primary().kill();
            try (App app = App.start(App.ONE_BOARD + sentinel(library, set))) {
                recovers(app, set.primary());
            }
        }
    }

    /** A Jedis factory cannot be made without a cluster's node. */
    @Test
    void itStartsWhileTheClusterIsDown() {
        try (Server node = Server.start(
                "cluster-enabled yes", "cluster-announce-ip 127.0.0.1", "cluster-port " + Server.freePort())) {
            node.call("CLUSTER", "ADDSLOTSRANGE", 0, 16_383);
            node.call("CLUSTER", "SAVECONFIG");
            node.kill();
            try (App app = App.start(App.ONE_BOARD + "spring.data.redis.cluster.nodes: 127.0.0.1:" + node.port())) {
                recovers(app, node);
            }
        }
    }

    private static void recovers(App app, Server dead) {
        assertTrue(app.board().count().orElse(() -> -1L).delayed());
        dead.restart();
        assertEquals(0, App.prompt(app.board().count()).value());
    }

    private static String sentinel(String library, Sentinel set) {
        return "spring.data.redis: {client-type: %s, sentinel: {master: %s, nodes: '127.0.0.1:%d'}}"
                .formatted(library, Sentinel.SERVICE, set.port());
    }

    private static void exercise(App app, List<Server> servers) {
        Leaderboard board = app.board();
        board.writeAll(List.of(Write.incr("mira", 10.1), Write.incr("otto", 7), Write.incr("pia", 8)))
                .forEach(Result::get);
        app.context().stop();
        app.context().start();
        board.incr("mira", 0.2);
        List<Server> replicas =
                servers.stream().filter(server -> !server.isPrimary()).toList();
        // A replica that has not got the board yet passes the read on to its primary.
        Await.until("the replicas alone give the whole ranking", () -> {
            servers.forEach(server -> server.call("CONFIG", "RESETSTAT"));
            return text(board.top(5).orThrow()).equals("[1 mira 10.30, 2 pia 8.00, 3 otto 7.00]")
                    && tops(replicas) == 4
                    && tops(servers) == 4;
        });
        assertTrue(app.health().startsWith("UP"), app.health());
    }

    private static long tops(List<Server> servers) {
        return servers.stream()
                .mapToLong(server -> App.calls(server, "rank.top"))
                .sum();
    }

    private static Server survive(App app, Supplier<Server> failOver) {
        Server heir = failOver.get();
        assertEquals("11.30", app.board().incr("mira", 1).score().toString());
        assertEquals("[1 mira 11.30]", text(app.board().top(1).orThrow()));
        return heir;
    }
}
