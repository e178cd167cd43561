package io.rankboard.connect;

import static io.rankboard.connect.Pipeline.BOARD;
import static io.rankboard.connect.Shared.BROKER;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import io.rankboard.testkit.Await;
import io.rankboard.testkit.Cluster;
import io.rankboard.testkit.Proxy;
import io.rankboard.testkit.Scores;
import io.rankboard.testkit.Sentinel;
import io.rankboard.testkit.Server;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.MemberDescription;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Redis fails, and loses writes. */
@ExtendWith(Shared.class)
class OutagesTest {
    @Test
    void aFailoverThatLosesWritesIsMendedWhileTheTopicIsIdle() {
        try (Sentinel sentinel = Sentinel.start();
                Pipeline pipeline = new Pipeline(sentinel.url(), 3)) {
            pipeline.configure();
            pipeline.sendOrders(2_000);
            pipeline.awaitSum(() -> Scores.of(sentinel.primary(), BOARD));
            sentinel.primary().awaitReplica(sentinel.replica());
            sentinel.primary().cutOffReplicas();
            pipeline.sendOrders(2_000);
            pipeline.awaitSum(() -> Scores.of(sentinel.primary(), BOARD));
            pipeline.awaitAllCommitted();
            assertNotEquals(pipeline.sum(), Scores.of(sentinel.replica(), BOARD));

            sentinel.failOver();
            pipeline.awaitSum(() -> Scores.of(sentinel.primary(), BOARD));
        }
    }

    @Test
    void aShardThatFailsOverInAClusterCatchesUpAlone() throws Exception {
        try (Cluster cluster = Cluster.start(true);
                Pipeline pipeline = new Pipeline(cluster.url(), 4)) {
            pipeline.configure("tasks.max=2", "rankboard.shards=5");
            pipeline.startFlow();
            pipeline.awaitProgress();
            Server primary = cluster.primaryOf(BOARD + ":0");
            primary.awaitReplica(cluster.partnerOf(primary));
            primary.cutOffReplicas();
            pipeline.awaitProgress();
            assertNotEquals("connected", cluster.partnerOf(primary).list("ROLE").get(3));

            cluster.failOver(primary);
            pipeline.awaitProgress();
            pipeline.awaitSum(() -> Scores.of(cluster, BOARD, 5));
            pipeline.awaitAllCommitted();
        }
    }

    @Test
    void aTaskWaitsInItsGroupForAServerThatIsDownOrFull() throws Exception {
        try (Server server = Server.start();
                Proxy proxy = new Proxy(server);
                Pipeline pipeline = new Pipeline(proxy.url(), 2)) {
            server.kill();
            pipeline.configure("rankboard.timeout.ms=1000");
            pipeline.startFlow();
            Await.until(
                    "the task has its partitions",
                    () -> members(pipeline)
                                    .get(0)
                                    .assignment()
                                    .topicPartitions()
                                    .size()
                            == 2);
            List<MemberDescription> members = members(pipeline);
            server.restart();
            pipeline.awaitProgress();

            proxy.loseReplyTo("RANK.FEED");
            Await.until("a reply is lost", proxy::hasStruck);
            server.call("SAVE");
            pipeline.awaitProgress();

            server.call("CONFIG", "SET", "maxmemory", 1);
            Await.until(
                    "a write is refused",
                    () -> server.call("INFO", "errorstats").toString().contains("OOM"));
            // It comes back with the older data that was saved.
            server.restart();
            pipeline.awaitSum(() -> Scores.of(server, BOARD));
            assertEquals(members, members(pipeline));
        }
    }

    private static List<MemberDescription> members(Pipeline pipeline) throws Exception {
        String group = "connect-" + pipeline.name;
        return List.copyOf(BROKER.admin()
                .describeConsumerGroups(List.of(group))
                .all()
                .get()
                .get(group)
                .members());
    }

    @Test
    void nothingIsCommittedOrSentBeyondABatchThatNoReplicaConfirms() throws Exception {
        try (Server server = Server.start();
                Server replica = server.startReplica();
                Pipeline pipeline = new Pipeline(server.url().replace("//", "//sink:secret@"), 2)) {
            // These are the rights that the manual lists.
            String user = "ACL SETUSER sink on >secret ~sellers* +@connection +type +exists +multi +exec +wait +role "
                    + "+cluster|slots +rank.info +rank.source +rank.feed +rank.create +rank.incr";
            server.call((Object[]) user.split(" "));
            pipeline.configure("rankboard.replicas=1", "rankboard.timeout.ms=2000");
            pipeline.sendOrders(100);
            pipeline.awaitAllCommitted();
            assertEquals(pipeline.sum(), Scores.of(replica, BOARD));

            server.cutOffReplicas();
            pipeline.sendOrders(1);
            pipeline.awaitSum(() -> Scores.of(server, BOARD));
            Map<String, String> unconfirmed = pipeline.sum();
            pipeline.sendOrders(100);
            server.call("CONFIG", "RESETSTAT");
            Await.until(
                    "the task has tried twice more",
                    () -> server.call("INFO", "commandstats")
                            .toString()
                            .matches("(?s).*cmdstat_wait:calls=([2-9]|\\d\\d).*"));
            assertEquals(100, pipeline.committed());
            assertEquals(unconfirmed, Scores.of(server, BOARD));

            server.admitReplicas();
            pipeline.awaitAllCommitted();
            assertEquals(pipeline.sum(), Scores.of(replica, BOARD));
        }
    }

    @Test
    void aDeletedBoardFailsTheTaskAndOnlyARestartRebuildsIt() {
        try (Server server = Server.start();
                Pipeline pipeline = new Pipeline(server.url(), 2)) {
            pipeline.configure();
            pipeline.sendOrders(500);
            pipeline.awaitSum(() -> Scores.of(server, BOARD));
            server.call("DEL", BOARD);
            pipeline.awaitFailure("there is no board 'sellers'");
            assertNull(server.call("RANDOMKEY"));

            pipeline.restartTask();
            pipeline.worker.awaitRunning(pipeline.name, 1, pipeline.worker);
            pipeline.awaitSum(() -> Scores.of(server, BOARD));
        }
    }
}
