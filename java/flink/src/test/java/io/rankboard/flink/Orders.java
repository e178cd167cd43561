package io.rankboard.flink;

import io.rankboard.client.Write;
import io.rankboard.testkit.kafka.Broker;
import java.math.BigDecimal;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;

/** A topic of orders, what they add up to, and the two jobs that rank them. */
final class Orders {
    static final String FIELDS = "FIELD sales DECIMAL 2 FIELD orders";
    private static final AtomicInteger TOPICS = new AtomicInteger();

    enum Mode {
        EXACTLY_ONCE,
        WITH_VERSIONS
    }

    private final Broker broker;
    private final String topic = "orders-" + TOPICS.incrementAndGet();
    private final Random random = new Random(19);
    private final Map<String, long[]> sums = new HashMap<>();

    Orders(Broker broker) {
        this.broker = broker;
        broker.createTopic(topic, 4);
    }

    synchronized void produce(int count) {
        try (Producer<String, String> producer = broker.producer()) {
            for (int i = 0; i < count; i++) {
                String seller = "s" + random.nextInt(300);
                int cents = random.nextInt(10_000) - 500;
                long[] sum = sums.computeIfAbsent(seller, key -> new long[2]);
                sum[0] += cents;
                sum[1]++;
                producer.send(new ProducerRecord<>(topic, i % 4, null, seller + " " + cents));
            }
        }
    }

    synchronized Map<String, String> expected() {
        Map<String, String> scores = new TreeMap<>();
        sums.forEach((seller, sum) -> scores.put(seller, BigDecimal.valueOf(sum[0], 2) + " " + sum[1]));
        return scores;
    }

    /** The rebalance deals events to the sink's subtasks differently in every run. */
    StreamExecutionEnvironment job(StreamExecutionEnvironment flink, Mode mode, RankboardSink sink) {
        KafkaSource<String> source = KafkaSource.<String>builder()
                .setBootstrapServers(broker.bootstrap())
                .setTopics(topic)
                .setValueOnlyDeserializer(new SimpleStringSchema())
                .build();
        DataStream<Tuple3<String, Long, Long>> orders = flink.fromSource(
                        source, WatermarkStrategy.noWatermarks(), "orders")
                .uid("orders")
                .map(line -> Tuple3.of(line.split(" ")[0], Long.valueOf(line.split(" ")[1]), 1L))
                .returns(Types.TUPLE(Types.STRING, Types.LONG, Types.LONG));
        if (mode == Mode.EXACTLY_ONCE) {
            orders.rebalance()
                    .sinkTo(sink.exactlyOnce(order -> Write.incr(order.f0, BigDecimal.valueOf(order.f1, 2), 1)))
                    .uid("board");
        } else {
            orders.keyBy(order -> order.f0)
                    .reduce((a, b) -> Tuple3.of(a.f0, a.f1 + b.f1, a.f2 + b.f2))
                    .uid("sums")
                    .rebalance()
                    .sinkTo(sink.withVersions(sum -> Write.set(sum.f0, BigDecimal.valueOf(sum.f1, 2), sum.f2)
                            .version(sum.f2)))
                    .uid("board");
        }
        return flink;
    }
}
