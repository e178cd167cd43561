package io.rankboard.connect;

import static io.rankboard.connect.Shared.BROKER;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.rankboard.testkit.Await;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;

/** One test's topic and connector, with its own sum of the orders that it has sent. */
final class Pipeline implements AutoCloseable {
    static final String BOARD = "sellers";
    private static final AtomicInteger COUNT = new AtomicInteger();

    /** The name of the topic, and of the connector. */
    final String name = "orders" + COUNT.incrementAndGet();

    final Worker worker;
    private final int partitions;
    private final Map<String, String> config = new HashMap<>();
    private final Producer<String, String> producer = BROKER.producer();
    private final Map<String, Long> cents = new HashMap<>();
    private final Random random = new Random(7);
    private final AtomicBoolean flowing = new AtomicBoolean();
    private CompletableFuture<Void> flow = CompletableFuture.completedFuture(null);
    private boolean started;

    Pipeline(String url, int partitions) {
        this(url, partitions, Shared.worker());
    }

    Pipeline(String url, int partitions, Worker worker) {
        this.worker = worker;
        this.partitions = partitions;
        BROKER.createTopic(name, partitions);
        config.put("connector.class", "io.rankboard.connect.RankboardSinkConnector");
        config.put("topics", name);
        config.put("rankboard.kafka.bootstrap.servers", BROKER.bootstrap());
        config.put("rankboard.url", url);
        config.put("rankboard.board", BOARD);
        config.put("rankboard.definition", "FIELD sales DECIMAL 2");
        config.put("rankboard.member", "value.seller.id");
        config.put("rankboard.values", "value.amount");
    }

    /** Creates or changes the connector. Each setting is {@code name=value}. */
    void configure(String... settings) {
        for (String setting : settings) {
            config.put(setting.split("=", 2)[0], setting.split("=", 2)[1]);
        }
        worker.call("PUT", "/connectors/" + name + "/config", config);
        started = true;
    }

    void configureWithDeadLetters(String... settings) {
        BROKER.createTopic(name + "-dead", 1);
        config.put("errors.tolerance", "all");
        config.put("errors.deadletterqueue.topic.name", name + "-dead");
        config.put("errors.deadletterqueue.context.headers.enable", "true");
        configure(settings);
    }

    /** Sends a record to the first partition, outside the sum. Apostrophes stand for quotation marks. */
    void send(String key, String json) {
        producer.send(new ProducerRecord<>(name, 0, key, json == null ? null : json.replace('\'', '"')));
        producer.flush();
    }

    void sendOrders(int count) {
        sendOrders(producer, count, true);
    }

    synchronized void sendOrders(Producer<String, String> through, int count, boolean counted) {
        for (int i = 0; i < count; i++) {
            String seller = "s" + random.nextInt(300);
            long amount = 1 + random.nextInt(10_000);
            String json = "{\"seller\":{\"id\":\"" + seller + "\"},\"amount\":" + BigDecimal.valueOf(amount, 2) + "}";
            through.send(new ProducerRecord<>(name, random.nextInt(partitions), null, json));
            if (counted) {
                cents.merge(seller, amount, Long::sum);
            }
        }
        through.flush();
    }

    /** Sends orders until {@link #awaitSum}, so that whatever a test does meets batches under way. */
    void startFlow() {
        flowing.set(true);
        flow = CompletableFuture.runAsync(() -> {
            while (flowing.get()) {
                sendOrders(20);
                LockSupport.parkNanos(10_000_000);
            }
        });
    }

    synchronized Map<String, String> sum() {
        Map<String, String> sum = new TreeMap<>();
        cents.forEach(
                (seller, total) -> sum.put(seller, BigDecimal.valueOf(total, 2).toPlainString()));
        return sum;
    }

    /** Ends the flow, and waits until the board equals the sum. Amounts are positive, so an excess stays. */
    void awaitSum(Supplier<Map<String, String>> board) {
        flowing.set(false);
        flow.join();
        Await.until("the board equals the sum of the orders", () -> {
            assertEquals(List.of(), worker.tasks(name).findValuesAsText("trace"));
            return board.get().equals(sum());
        });
    }

    void awaitAllCommitted() {
        Await.until("the whole topic is committed", () -> committed() == end(name, partitions));
    }

    void awaitProgress() throws Exception {
        long end = end(name, partitions);
        Await.until("the sink gets further", () -> committed() > end);
    }

    /** The sum of the partitions' committed offsets. */
    long committed() throws Exception {
        return BROKER
                .admin()
                .listConsumerGroupOffsets("connect-" + name)
                .partitionsToOffsetAndMetadata()
                .get()
                .values()
                .stream()
                .mapToLong(OffsetAndMetadata::offset)
                .sum();
    }

    private static long end(String topic, int partitions) throws Exception {
        long sum = 0;
        for (int i = 0; i < partitions; i++) {
            TopicPartition id = new TopicPartition(topic, i);
            sum += BROKER.admin()
                    .listOffsets(Map.of(id, OffsetSpec.latest()))
                    .partitionResult(id)
                    .get()
                    .offset();
        }
        return sum;
    }

    /** Does to the first partition what retention would. */
    void expireBefore(long offset) throws Exception {
        BROKER.admin()
                .deleteRecords(Map.of(new TopicPartition(name, 0), RecordsToDelete.beforeOffset(offset)))
                .all()
                .get();
    }

    void awaitFailure(String reason) {
        Await.until("the task fails with: " + reason, () -> {
            String traces = worker.tasks(name).findValuesAsText("trace").toString();
            if (!traces.contains(reason)) {
                throw new IllegalStateException("the tasks' failures are " + traces);
            }
            return true;
        });
    }

    void restartTask() {
        worker.call("POST", "/connectors/" + name + "/tasks/0/restart", null);
    }

    /** The reason of every record that is in the dead-letter queue now. */
    List<String> deadLetters() throws Exception {
        long end = end(name + "-dead", 1);
        List<String> reasons = new ArrayList<>();
        Map<String, Object> settings = Map.of(
                "bootstrap.servers", BROKER.bootstrap(), "auto.offset.reset", "earliest", "fetch.max.wait.ms", 10);
        try (Consumer<String, String> consumer =
                new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            consumer.assign(List.of(new TopicPartition(name + "-dead", 0)));
            while (reasons.size() < end) {
                consumer.poll(Duration.ofMillis(100))
                        .forEach(record -> reasons.add(new String(
                                record.headers()
                                        .lastHeader("__connect.errors.exception.message")
                                        .value(),
                                StandardCharsets.UTF_8)));
            }
        }
        return reasons;
    }

    @Override
    public void close() {
        flowing.set(false);
        flow.join();
        producer.close();
        if (started) {
            worker.call("DELETE", "/connectors/" + name, null);
        }
    }
}
