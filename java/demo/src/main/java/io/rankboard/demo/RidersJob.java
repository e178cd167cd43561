package io.rankboard.demo;

import io.rankboard.client.Definition;
import io.rankboard.client.Field;
import io.rankboard.client.TieBreak;
import io.rankboard.client.Unit;
import io.rankboard.client.Write;
import io.rankboard.flink.RankboardSink;
import java.math.BigDecimal;
import java.time.Instant;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.formats.json.JsonDeserializationSchema;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** The part that a delivery platform would write. The board works out the rates, so the job keeps no state for them. */
final class RidersJob {
    static final String TOPIC = "orders";
    static final String BOARD = "riders";
    static final int SHARDS = 6;

    private static final Definition DEFINITION = Definition.of()
            .field(Field.integer("deliveries").weight(1))
            .field(Field.decimal("km", 3).weight(new BigDecimal("0.1")))
            .field(Field.integer("ontime").weight(0))
            .field(Field.integer("complaints").weight(0))
            .field(Field.ratio("punctuality", "ontime", "deliveries", 3)
                    .atLeast(10)
                    .weight(100))
            .field(Field.ratio("complaint_rate", "complaints", "deliveries", 3)
                    .atLeast(10)
                    .lowestFirst()
                    .weight(-200))
            .tieBreak(TieBreak.MEMBER)
            .groupWithTotals("city")
            .group("district")
            .period(Unit.DAY, 7);

    private RidersJob() {}

    static void define(StreamExecutionEnvironment flink, String kafka, String redis) {
        KafkaSource<Order> orders = KafkaSource.<Order>builder()
                .setBootstrapServers(kafka)
                .setTopics(TOPIC)
                .setValueOnlyDeserializer(new JsonDeserializationSchema<>(Order.class))
                .build();
        // The demo's three nodes have no replicas to confirm anything.
        RankboardSink board =
                RankboardSink.to(redis, BOARD).shards(SHARDS).create(DEFINITION).confirmedBy(0);
        flink.fromSource(orders, WatermarkStrategy.noWatermarks(), "orders")
                .uid("orders")
                .sinkTo(board.exactlyOnce(RidersJob::toWrite))
                .uid("riders");
    }

    private static Write toWrite(Order order) {
        BigDecimal km = BigDecimal.valueOf(order.metres(), 3);
        return Write.incr(order.rider(), 1, km, order.onTime() ? 1 : 0, order.complaint() ? 1 : 0)
                .in("city", order.city())
                .in("district", order.city() + "/" + order.district())
                .at(Instant.ofEpochMilli(order.time()));
    }
}
