package io.rankboard.demo;

import io.rankboard.client.Board;
import io.rankboard.client.Query;
import io.rankboard.client.Rankboard;
import io.rankboard.client.Row;
import io.rankboard.client.lettuce.LettuceDriver;
import io.rankboard.testkit.Await;
import io.rankboard.testkit.Cluster;
import io.rankboard.testkit.kafka.Broker;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.formats.json.JsonSerializationSchema;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.FileUtils;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Runs the whole pipeline on this machine, for as many seconds as its argument says, and checks the result. */
public final class RidersDemo {
    private static final int ORDERS_A_SECOND = 10_000;

    private RidersDemo() {}

    public static void main(String[] arguments) throws Exception {
        if (arguments.length != 1 || !arguments[0].matches("[1-9][0-9]?|[1-5][0-9]{2}|600")) {
            System.err.println("Give the number of seconds for which orders come, from 1 to 600.");
            System.exit(2);
        }
        int status = 1;
        Path checkpoints = Files.createTempDirectory("rankboard-checkpoints-");
        System.out.println("Starting Kafka, Flink and a cluster of three nodes.");
        try (Cluster cluster = Cluster.start(false);
                Broker broker = Broker.start();
                Rankboard rankboard = Rankboard.on(LettuceDriver.connect(cluster.url()))) {
            broker.createTopic(RidersJob.TOPIC, 4);
            JobClient job = startJob(broker, cluster, checkpoints);
            try {
                Await.until(
                        "the job has created the board", () -> open(rankboard).count() == 0);
                System.out.printf(
                        "To watch it:  rankctl top %s --shards %d --watch --url %s%n%n",
                        RidersJob.BOARD, RidersJob.SHARDS, cluster.url());
                run(broker, open(rankboard), Integer.parseInt(arguments[0]));
            } finally {
                job.cancel().join();
                job.getJobExecutionResult()
                        .handle((result, cancelled) -> result)
                        .join();
            }
            status = 0;
        } catch (RuntimeException | AssertionError failure) {
            failure.printStackTrace();
        } finally {
            FileUtils.deleteDirectoryQuietly(checkpoints.toFile());
        }
        System.exit(status);
    }

    private static Board open(Rankboard rankboard) {
        return rankboard.open(RidersJob.BOARD, RidersJob.SHARDS);
    }

    private static JobClient startJob(Broker broker, Cluster cluster, Path checkpoints) throws Exception {
        Configuration settings = new Configuration()
                .set(RestOptions.BIND_ADDRESS, "127.0.0.1")
                .set(CheckpointingOptions.CHECKPOINTING_INTERVAL, Duration.ofMillis(500))
                .set(
                        CheckpointingOptions.CHECKPOINTS_DIRECTORY,
                        checkpoints.toUri().toString());
        StreamExecutionEnvironment flink = StreamExecutionEnvironment.createLocalEnvironment(2, settings);
        RidersJob.define(flink, broker.bootstrap(), cluster.url());
        return flink.executeAsync("riders");
    }

    private static void run(Broker broker, Board board, int seconds) throws InterruptedException {
        Fleet fleet = new Fleet();
        List<Order> orders = new ArrayList<>();
        JsonSerializationSchema<Order> json = new JsonSerializationSchema<>();
        json.open(null);
        try (Producer<String, String> producer = broker.producer()) {
            for (int second = 0; second < seconds; second++) {
                long end = System.currentTimeMillis() + 1_000;
                for (int i = 0; i < ORDERS_A_SECOND; i++) {
                    Order order = fleet.nextOrder();
                    orders.add(order);
                    String text = new String(json.serialize(order), StandardCharsets.UTF_8);
                    producer.send(new ProducerRecord<>(RidersJob.TOPIC, order.rider(), text));
                }
                Thread.sleep(Math.max(0, end - System.currentTimeMillis()));
                System.out.printf("%,9d orders sent, %,9d on the board%n", orders.size(), counted(board));
            }
        }
        Await.until("every order is on the board", () -> counted(board) >= orders.size());
        print("The country", board.top(5));
        print("Porto", board.ranking(Query.of().in("city", "Porto")).top(3));
        print(
                "Braga/north",
                board.ranking(Query.of().in("district", "Braga/north")).top(3));
        print("Around rider-0500", board.near("rider-0500", 1, 1).orElse(List.of()));
        print("The cities", board.ranking(Query.of().by("city")).top(10));
        int rankings = new Audit(orders).check(board);
        System.out.printf("%nEvery row of %d rankings is what the %,d orders add up to.%n", rankings, orders.size());
    }

    private static long counted(Board board) {
        return board.ranking(Query.of().by("city")).top(100).stream()
                .mapToLong(city -> city.score().value("deliveries").longValue())
                .sum();
    }

    private static void print(String title, List<Row> rows) {
        String line = "%6s  %-12s %12s %11s %12s %15s%n";
        System.out.printf("%n%s%n" + line, title, "rank", "", "total", "deliveries", "punctuality", "complaint rate");
        for (Row row : rows) {
            System.out.printf(
                    line,
                    row.rank(),
                    row.member(),
                    row.score().value(),
                    row.score().value("deliveries"),
                    Objects.toString(row.score().value("punctuality"), "-"),
                    Objects.toString(row.score().value("complaint_rate"), "-"));
        }
    }
}
