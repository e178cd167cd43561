package io.rankboard.bench;

import io.rankboard.testkit.Await;
import io.rankboard.testkit.Server;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import redis.clients.jedis.Jedis;

/** How long an event takes from the producer to the board, in a steady stream. Probes add 1 to a watched member. */
final class Delay {
    private static final int PROBES = 1_500;
    /** The first probes are left out, while the job warms up. */
    private static final int EARLY = 300;

    private static final long PERIOD = TimeUnit.MILLISECONDS.toNanos(10);
    /** With each probe, so 20,000 a second. */
    private static final int EVENTS = 200;

    private static final String WATCHED = Workload.name(0);

    private Delay() {}

    /** Gives a row of the table. */
    static String measure(FlinkSink sink, Workload workload, Server server) throws Exception {
        String topic = "steady-" + server.port();
        workload.broker.createTopic(topic, Workload.PARTITIONS);
        long[] delays = new long[PROBES];
        AutoCloseable running = sink.follow(workload, topic, server);
        try (running;
                Producer<String, String> producer = workload.broker.producer();
                Jedis redis = new Jedis("127.0.0.1", server.port(), 30_000)) {
            long before = score(redis) + 1;
            producer.send(event(topic, WATCHED));
            Await.until("the job runs", () -> score(redis) == before);
            AtomicLongArray sentAt = new AtomicLongArray(PROBES);
            CompletableFuture<Void> producing = CompletableFuture.runAsync(() -> produce(producer, topic, sentAt));
            long end = System.nanoTime() + 10 * PROBES * PERIOD;
            for (int seen = 0; seen < PROBES; LockSupport.parkNanos(1_000_000)) {
                for (long arrived = score(redis) - before; seen < arrived; seen++) {
                    delays[seen] = System.nanoTime() - sentAt.get(seen);
                }
                if (System.nanoTime() - end > 0) {
                    throw new IllegalStateException("only " + seen + " probes arrived");
                }
            }
            producing.join();
        }
        long[] sorted = Arrays.stream(delays).skip(EARLY).sorted().toArray();
        return String.format(
                Locale.ROOT,
                "| %s | %,.0f ms | %,.0f ms |",
                sink.name(),
                sorted[sorted.length / 2] / 1e6,
                sorted[sorted.length * 99 / 100] / 1e6);
    }

    private static void produce(Producer<String, String> producer, String topic, AtomicLongArray sentAt) {
        Random random = new Random(2);
        long start = System.nanoTime();
        for (int probe = 0; probe < PROBES; probe++) {
            LockSupport.parkNanos(start + probe * PERIOD - System.nanoTime());
            sentAt.set(probe, System.nanoTime());
            producer.send(event(topic, WATCHED));
            for (int i = 1; i < EVENTS; i++) {
                producer.send(event(topic, Workload.name(random.nextInt(1, Workload.MEMBERS))));
            }
        }
    }

    private static ProducerRecord<String, String> event(String topic, String member) {
        return new ProducerRecord<>(topic, member, "{\"member\":\"" + member + "\",\"points\":1}");
    }

    private static long score(Jedis redis) {
        byte[] verb = "RANK.GET".getBytes(StandardCharsets.UTF_8);
        List<?> row = (List<?>) redis.sendCommand(() -> verb, Store.KEY, WATCHED);
        return Long.parseLong(new String((byte[]) row.get(2), StandardCharsets.UTF_8));
    }
}
