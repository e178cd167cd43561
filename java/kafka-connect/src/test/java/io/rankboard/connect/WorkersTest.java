package io.rankboard.connect;

import static io.rankboard.connect.Pipeline.BOARD;
import static io.rankboard.connect.Shared.BROKER;
import static io.rankboard.connect.Shared.CLUSTER;

import io.rankboard.testkit.Scores;
import io.rankboard.testkit.Server;
import java.util.Map;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Workers and tasks come and go while orders flow. */
@ExtendWith(Shared.class)
class WorkersTest {
    @AutoClose
    private final Server server = Server.start();

    @Test
    void aKilledWorkerLosesAndDoublesNothing() throws Exception {
        try (Pipeline pipeline = new Pipeline(server.url(), 4)) {
            Worker survivor = pipeline.worker;
            try (Worker doomed = Worker.inOwnProcess(
                    BROKER,
                    CLUSTER,
                    System.getProperty("java.class.path"),
                    Map.of("offset.flush.interval.ms", "2000"))) {
                pipeline.configure("tasks.max=2");
                pipeline.startFlow();
                survivor.awaitRunning(pipeline.name, 2, survivor, doomed);
                pipeline.awaitProgress();
                pipeline.sendOrders(20_000);
            }
            survivor.awaitRunning(pipeline.name, 2, survivor);
            pipeline.awaitSum(() -> Scores.of(server, BOARD));
            pipeline.awaitAllCommitted();
        }
    }

    @Test
    void rebalancesAndOtherTaskCountsLoseAndDoubleNothing() throws Exception {
        try (Pipeline pipeline = new Pipeline(server.url(), 6)) {
            Worker first = pipeline.worker;
            pipeline.configure("tasks.max=1");
            pipeline.startFlow();
            pipeline.awaitProgress();

            pipeline.configure("tasks.max=4");
            first.awaitRunning(pipeline.name, 4, first);
            pipeline.awaitProgress();
            try (Worker second = Worker.inThisJvm(BROKER, CLUSTER)) {
                first.awaitRunning(pipeline.name, 4, first, second);
                pipeline.awaitProgress();
            }
            first.awaitRunning(pipeline.name, 4, first);

            // A new group has no offsets, and this protocol moves partitions one by one.
            pipeline.configure(
                    "tasks.max=2",
                    "consumer.override.group.id=other",
                    "consumer.override.partition.assignment.strategy=" + CooperativeStickyAssignor.class.getName());
            first.awaitRunning(pipeline.name, 2, first);
            pipeline.restartTask();
            pipeline.sendOrders(1_000);
            pipeline.awaitSum(() -> Scores.of(server, BOARD));
        }
    }
}
