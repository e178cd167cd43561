package io.rankboard.connect;

import static io.rankboard.connect.Pipeline.BOARD;
import static io.rankboard.connect.Shared.BROKER;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.rankboard.testkit.Await;
import io.rankboard.testkit.Scores;
import io.rankboard.testkit.Server;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Some offsets never reach the task, and only some of those are a loss. */
@ExtendWith(Shared.class)
class GapsTest {
    @AutoClose
    private final Server server = Server.start();

    @Test
    void transactionsFiltersAndRenamedTopicsAreNoLoss() {
        Map<String, Object> transactional = Map.of("bootstrap.servers", BROKER.bootstrap(), "transactional.id", "shop");
        try (Pipeline pipeline = new Pipeline(server.url(), 1);
                Producer<String, String> producer =
                        new KafkaProducer<>(transactional, new StringSerializer(), new StringSerializer())) {
            pipeline.configure(
                    "consumer.override.isolation.level=read_committed",
                    "rankboard.tombstones=report",
                    "rankboard.source.prefix=eu:",
                    "transforms=rename,drop",
                    "transforms.rename.type=org.apache.kafka.connect.transforms.RegexRouter",
                    "transforms.rename.regex=.*",
                    "transforms.rename.replacement=elsewhere",
                    "transforms.drop.type=org.apache.kafka.connect.transforms.Filter",
                    "transforms.drop.predicate=empty",
                    "predicates=empty",
                    "predicates.empty.type=org.apache.kafka.connect.transforms.predicates.RecordIsTombstone");
            producer.initTransactions();
            for (int i = 0; i < 6; i++) {
                producer.beginTransaction();
                pipeline.sendOrders(producer, 100, i % 2 == 1);
                if (i % 2 == 1) {
                    producer.commitTransaction();
                    pipeline.awaitSum(() -> Scores.of(server, BOARD));
                } else {
                    producer.abortTransaction();
                }
                pipeline.send("filtered", null);
            }
            pipeline.sendOrders(1);
            pipeline.send("filtered", null);
            Await.until(
                    "the position passes the last filtered record",
                    () -> server.call("RANK.SOURCE", BOARD, "eu:" + pipeline.name + "-0")
                            .equals("614"));
            assertEquals(pipeline.sum(), Scores.of(server, BOARD));
        }
    }

    @Test
    void recordsThatExpireBeforeTheyAreReadFailTheTask() throws Exception {
        try (Pipeline pipeline = new Pipeline(server.url(), 1);
                Producer<String, String> producer = BROKER.producer()) {
            // What had expired before the connector began is no loss.
            pipeline.sendOrders(producer, 50, false);
            pipeline.expireBefore(50);
            pipeline.sendOrders(50);
            pipeline.configure();
            pipeline.awaitSum(() -> Scores.of(server, BOARD));
            Map<String, String> before = pipeline.sum();

            // A paused connector keeps its task and its place, so only the consumer meets the loss.
            pipeline.worker.call("PUT", "/connectors/" + pipeline.name + "/pause", null);
            Await.until(
                    "the task is paused",
                    () -> pipeline.worker
                            .tasks(pipeline.name)
                            .findValuesAsText("state")
                            .contains("PAUSED"));
            // A fetch that was under way may still bring the first of these, which add nothing.
            for (int i = 0; i < 5; i++) {
                pipeline.send("tombstone", null);
            }
            pipeline.sendOrders(100);
            pipeline.expireBefore(150);
            pipeline.worker.call("PUT", "/connectors/" + pipeline.name + "/resume", null);
            pipeline.awaitFailure(" to 149 of " + pipeline.name + "-0, which the topic no longer has");
            assertEquals(before, Scores.of(server, BOARD));
        }
    }

    @Test
    void aNewConnectorDoesNotSkipWhatOnlySomeShardsLack() throws Exception {
        try (Pipeline pipeline = new Pipeline(server.url(), 1)) {
            pipeline.sendOrders(100);
            pipeline.expireBefore(50);
            server.call("RANK.CREATE", BOARD + ":0", "FIELD", "sales", "DECIMAL", 2);
            server.call("COPY", BOARD + ":0", BOARD + ":1");
            server.call("RANK.FEED", BOARD + ":1", "SOURCE", pipeline.name + "-0", 0, 100, 0);
            pipeline.configure("rankboard.shards=2");
            pipeline.awaitFailure("needs offsets 0 to 49");
        }
    }

    @Test
    void aPositionThatKafkaWasNeverToldOfIsCommitted() throws Exception {
        try (Pipeline pipeline = new Pipeline(server.url(), 1)) {
            pipeline.sendOrders(100);
            server.call("RANK.CREATE", BOARD, "FIELD", "sales", "DECIMAL", 2);
            server.call("RANK.FEED", BOARD, "SOURCE", pipeline.name + "-0", 0, 100, 0);
            pipeline.configure();
            pipeline.awaitAllCommitted();
            assertEquals(Map.of(), Scores.of(server, BOARD));
        }
    }

    @Test
    void aBoardThatStopsTakingTheWritesFailsTheTaskDespiteTolerance() throws Exception {
        try (Pipeline pipeline = new Pipeline(server.url(), 1)) {
            pipeline.sendOrders(10);
            pipeline.configureWithDeadLetters("rankboard.operation=set");
            pipeline.awaitAllCommitted();
            server.call("RANK.ALTER", BOARD, "PERIOD", "DAY");
            pipeline.sendOrders(1);
            pipeline.awaitFailure("the board refuses the writes that these settings make");
        }
    }

    @Test
    void aBoardThatIsBehindOrAheadOfTheTopicFailsTheTask() throws Exception {
        try (Pipeline pipeline = new Pipeline(server.url(), 1)) {
            String source = pipeline.name + "-0";
            pipeline.sendOrders(100);
            pipeline.configure();
            pipeline.awaitAllCommitted();

            server.call("RANK.FEED", BOARD, "SOURCE", source, 100, 500, 0);
            pipeline.awaitFailure("up to offset 500, but the partition ends at 100");

            // An empty board is no new one, if the connector has read the topic before.
            server.call("DEL", BOARD);
            pipeline.expireBefore(100);
            pipeline.restartTask();
            pipeline.awaitFailure("needs offsets 0 to 99 of " + source);

            pipeline.send(null, "{'seller':{'id':'ida'},'amount':3}");
            pipeline.configure("rankboard.expired=skip");
            pipeline.awaitAllCommitted();
            assertEquals(Map.of("ida", "3.00"), Scores.of(server, BOARD));
        }
    }
}
