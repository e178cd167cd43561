package io.rankboard.bench;

import io.rankboard.testkit.Server;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.connect.json.JsonConverter;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.Pipeline;

/** Sends each poll as one pipeline of {@code ZINCRBY}. It keeps no offsets, so a crash would spoil its sums. */
final class PlainConsumer implements Contender {
    private final AtomicLong applied = new AtomicLong();

    @Override
    public String name() {
        return "Consumer with ZINCRBY";
    }

    @Override
    public Store store() {
        return Store.SORTED_SET;
    }

    @Override
    public AutoCloseable start(Workload workload, Server server, int consumers) {
        applied.set(0);
        AtomicBoolean running = new AtomicBoolean(true);
        ExecutorService threads = Executors.newFixedThreadPool(consumers);
        List<Future<?>> loops = new ArrayList<>();
        for (int i = 0; i < consumers; i++) {
            List<TopicPartition> share = IntStream.iterate(i, p -> p < Workload.PARTITIONS, p -> p + consumers)
                    .mapToObj(p -> new TopicPartition(Workload.TOPIC, p))
                    .toList();
            loops.add(threads.submit(() -> consume(workload, server, share, running)));
        }
        threads.shutdown();
        return () -> {
            running.set(false);
            for (Future<?> loop : loops) {
                loop.get();
            }
        };
    }

    private void consume(Workload workload, Server server, List<TopicPartition> share, AtomicBoolean running) {
        Map<String, Object> settings = Map.of(
                "bootstrap.servers",
                workload.broker.bootstrap(),
                "auto.offset.reset",
                "earliest",
                "max.poll.records",
                Bench.POLL_RECORDS);
        try (Consumer<byte[], byte[]> consumer =
                        new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
                JsonConverter json = new JsonConverter();
                Jedis redis = new Jedis("127.0.0.1", server.port(), 30_000)) {
            json.configure(Map.of("schemas.enable", false), false);
            consumer.assign(share);
            while (running.get()) {
                ConsumerRecords<byte[], byte[]> records = consumer.poll(Duration.ofMillis(50));
                // Jedis writes as its buffer fills, so the server works while the rest is parsed.
                try (Pipeline pipeline = redis.pipelined()) {
                    for (ConsumerRecord<byte[], byte[]> record : records) {
                        Map<?, ?> event = (Map<?, ?>) json.toConnectData(record.topic(), record.value())
                                .value();
                        pipeline.zincrby(Store.KEY, (Long) event.get("points"), (String) event.get("member"));
                    }
                }
                applied.addAndGet(records.count());
            }
        }
    }

    @Override
    public long progress(Server server) {
        return applied.get();
    }
}
