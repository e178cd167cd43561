package io.rankboard.connect;

import static io.rankboard.connect.Pipeline.BOARD;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import io.rankboard.testkit.Await;
import io.rankboard.testkit.Scores;
import io.rankboard.testkit.Server;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What good and bad records do, through a worker's real converters. */
@ExtendWith(Shared.class)
class RecordsTest {
    @AutoClose
    private final Server server = Server.start();

    @AutoClose
    private final Pipeline pipeline = new Pipeline(server.url(), 1);

    private void order(String seller, String amount) {
        pipeline.send(null, "{'seller':{'id':'" + seller + "'},'amount':" + amount + "}");
    }

    @Test
    void badRecordsGoToTheDeadLetterQueueWithTheirReasons() throws Exception {
        order("ida", "19.99");
        order("ida", "'lots'");
        order("ida", "0.125");
        order("ida", "12345678901234567.89");
        pipeline.send(null, "{'amount':1}");
        order("jo", "'92233720368547758.07'");
        pipeline.send("ida", null);
        pipeline.configureWithDeadLetters();
        pipeline.awaitAllCommitted();
        order("jo", "0.01");
        order("ida", "0.01");
        pipeline.awaitAllCommitted();
        pipeline.send(null, "not JSON");
        order("ida", "1");
        pipeline.awaitAllCommitted();

        assertEquals(Map.of("ida", "21.00", "jo", "92233720368547758.07"), Scores.of(server, BOARD));
        List<String> expected = List.of(
                "offset 1 of " + pipeline.name + "-0: value.amount is 'lots', and not a number",
                "0.125, which does not fit the field 'sales'",
                "not exact enough for the field 'sales'",
                "value.seller.id is missing or null",
                "offset 7 of " + pipeline.name + "-0: the server refused it: ERR",
                "serialization error");
        Await.until("all are reported", () -> pipeline.deadLetters().size() >= expected.size());
        List<String> reasons = pipeline.deadLetters();
        assertEquals(expected.size(), reasons.size(), reasons::toString);
        for (int i = 0; i < expected.size(); i++) {
            assertTrue(reasons.get(i).contains(expected.get(i)), reasons.get(i));
        }
    }

    @Test
    void thePositionStaysBeforeABadRecordUntilItIsToleratedAndReported() throws Exception {
        String source = pipeline.name + "-0";
        order("ida", "1");
        order("ida", "'lots'");
        order("ida", "2");
        pipeline.configure();
        pipeline.awaitFailure("offset 1 of " + source + ": value.amount is 'lots'");
        assertEquals("1", server.call("RANK.SOURCE", BOARD, source));

        // The queue's producer dawdles, so a position that did not wait for it would be there first.
        pipeline.configureWithDeadLetters("producer.override.linger.ms=1500");
        Await.until(
                "the position has passed",
                () -> server.call("RANK.SOURCE", BOARD, source).equals("3"));
        assertEquals(1, pipeline.deadLetters().size());
        assertEquals(Map.of("ida", "3.00"), Scores.of(server, BOARD));
    }

    @Test
    void withoutToleranceTheServersRefusalStopsTheTaskToo() {
        order("jo", "'92233720368547758.07'");
        order("jo", "1");
        pipeline.configure();
        pipeline.awaitFailure("the board has moved past it");
    }

    @Test
    void structsMapToValuesGroupsMetadataAndTime() throws Exception {
        Instant then = Instant.ofEpochMilli(System.currentTimeMillis()).minus(Duration.ofDays(3));
        String day = "day:" + LocalDate.ofInstant(then, ZoneOffset.UTC);
        String order = "{'schema':{'type':'struct','fields':["
                + "{'field':'amount','type':'bytes','name':'org.apache.kafka.connect.data.Decimal',"
                + "'parameters':{'scale':'2'}},"
                + "{'field':'at','type':'int64','name':'org.apache.kafka.connect.data.Timestamp'},"
                + "{'field':'shop','type':'struct','fields':[{'field':'city','type':'string'},"
                + "{'field':'name','type':'string','optional':true}]}]},"
                + "'payload':{'amount':12345678901234567.89,'at':" + then.toEpochMilli()
                + ",'shop':{'city':'Tromsø','name':'Ida & Co'}}}";
        pipeline.send("ida", order);
        pipeline.configureWithDeadLetters(
                "value.converter=org.apache.kafka.connect.json.JsonConverter",
                "value.converter.schemas.enable=true",
                "rankboard.definition=FIELD orders FIELD sales DECIMAL 2 GROUP city PERIOD DAY KEEP 7",
                "rankboard.member=key",
                "rankboard.values=sales=value.amount, orders=1",
                "rankboard.groups=city=value.shop.city",
                "rankboard.metadata=value.shop.name",
                "rankboard.time=value.at",
                "rankboard.late=report");
        pipeline.awaitAllCommitted();
        assertEquals(
                "[[1, ida, [1, 12345678901234567.89], Ida & Co]]",
                server.call("RANK.TOP", BOARD, "IN", "city", "Tromsø", "WITHMETA")
                        .toString());
        assertEquals(
                List.of("offset 0 of " + pipeline.name + "-0: it counted in the open views, but missed the frozen "
                        + day),
                pipeline.deadLetters());

        pipeline.worker.call("PUT", "/connectors/" + pipeline.name + "/stop", null);
        Await.until(
                "the task has stopped",
                () -> pipeline.worker.tasks(pipeline.name).isEmpty());
        pipeline.configure("rankboard.late=amend");
        pipeline.send("jo", order);
        pipeline.worker.call("PUT", "/connectors/" + pipeline.name + "/resume", null);
        pipeline.awaitAllCommitted();
        assertEquals(
                "[[1, jo, [1, 12345678901234567.89]]]",
                server.call("RANK.TOP", BOARD, "VIEW", day).toString());
    }

    @Test
    void settingsThatDoNotFitFailBeforeAnyRecordIsLost() throws Exception {
        order("ida", "1");
        pipeline.configureWithDeadLetters("rankboard.groups=town=value.town");
        pipeline.awaitFailure("the board refuses the writes that these settings make");
        assertEquals(List.of(), pipeline.deadLetters());

        JsonNode verdict = pipeline.worker.call(
                "PUT",
                "/connector-plugins/RankboardSinkConnector/config/validate",
                Map.of(
                        "connector.class", "RankboardSinkConnector",
                        "name", "a",
                        "topics", "b",
                        "rankboard.url", "http://ida:hunter2@127.0.0.1",
                        "rankboard.shard", "3"));
        String text = verdict.toString();
        assertTrue(text.contains("the URL must be like") && !text.contains("hunter2"), text);
        assertTrue(text.contains("rankboard.shard is not a setting"), text);
    }
}
