package io.rankboard.connect;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.rankboard.client.Write;
import io.rankboard.testkit.Scores;
import io.rankboard.testkit.Server;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Date;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.errors.DataException;
import org.apache.kafka.connect.sink.SinkRecord;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** Settings and single records, against a real board but without Kafka. */
class MappingTest {
    private static final long NOW = 1_700_000_000_000L;

    @AutoClose
    private final Server server = Server.start();

    private final List<Target> opened = new ArrayList<>();
    private Target target;

    @AfterEach
    void closeClients() {
        opened.forEach(each -> each.client().close());
    }

    private Settings settings(String... more) {
        Map<String, String> config = new HashMap<>(Map.of(
                Settings.URL, server.url(),
                Settings.BOARD, "b" + opened.size(),
                Settings.BOOTSTRAP, "unused",
                Settings.DEFINITION, "FIELD sales DECIMAL 2",
                Settings.MEMBER, "key",
                Settings.VALUES, "value",
                Settings.TIME, ""));
        for (String setting : more) {
            config.put(Settings.PREFIX + setting.split("=", 2)[0], setting.split("=", 2)[1]);
        }
        return Settings.of(config);
    }

    private void open(String... settings) {
        target = Target.open(settings(settings));
        opened.add(target);
    }

    private Write write(Object key, Object value) {
        return target.mapping()
                .write(new SinkRecord("t", 0, null, key, null, value, 0, NOW, TimestampType.CREATE_TIME), NOW);
    }

    /** Has the server take the write, and gives its words. */
    private String apply(Object key, Object value) {
        Write write = write(key, value);
        target.board().feed(List.of(write)).get(0).get();
        return write.toString();
    }

    private static void refused(Class<? extends Exception> kind, String reason, Executable attempt) {
        String message = assertThrows(kind, attempt).getMessage();
        assertTrue(message.contains(reason), message);
    }

    private void bad(String reason, Object key, Object value) {
        refused(DataException.class, reason, () -> write(key, value));
    }

    @Test
    void numbersOfEveryKindStayExact() {
        open();
        List.of((byte) 1, (short) 2, 3, 4L, 0.1, 0.2f, "1.5e1", "-0.010", new BigDecimal("1E+2"))
                .forEach(value -> apply("ida", value));
        assertEquals(Map.of("ida", "125.29"), Scores.of(server, "b0"));
        Random random = new Random(1);
        for (int i = 0; i < 100_000; i++) {
            BigDecimal amount = BigDecimal.valueOf(random.nextLong() % (long) Math.pow(10, 1 + i % 15), 2);
            assertEquals(
                    "INCR ida " + amount, write("ida", amount.doubleValue()).toString());
        }
    }

    @Test
    void numbersThatWouldBeRoundedAreBad() {
        open();
        List.of(0.1 + 0.2, "0.001", Long.MAX_VALUE, "1e999999999", "1e-999999999")
                .forEach(value -> bad("does not fit", "ida", value));
        List.of(1e14, 1e5f, Double.NaN, Double.NEGATIVE_INFINITY)
                .forEach(value -> bad("not exact enough", "ida", value));
        List.of("", "1,5", "1".repeat(5_000), true, List.of(1), new BigDecimal(BigInteger.ONE.shiftLeft(9_000_000)))
                .forEach(value -> bad("not a number", "ida", value));
        open("definition=FIELD heat FLOAT");
        assertEquals("INCR ida 0.1", apply("ida", 0.1f));
        List.of("1e999", Double.NaN).forEach(value -> bad("not a finite number", "ida", value));
    }

    @Test
    void membersAreTextBytesOrExactNumbers() {
        open("member=key.`a.b`.id");
        for (Object id : List.of(
                "42", 42L, new BigDecimal("4.2E+1"), new byte[] {'4', '2'}, ByteBuffer.wrap(new byte[] {'4', '2'}))) {
            assertEquals("INCR 42 1", apply(Map.of("a.b", Map.of("id", id)), 1));
        }
        bad("not text", Map.of("a.b", Map.of("id", 4.2)), 1);
        bad("longer than 4096 bytes", Map.of("a.b", Map.of("id", "é".repeat(2_049))), 1);
        bad("is missing", null, 1);
        bad("a String has no field 'a.b'; check the converter", "{}", 1);
    }

    @Test
    void timesAreTimestampsMillisecondsOrText() {
        open("values=1", "time=value");
        for (Object time : List.of(NOW, "" + NOW, new Date(NOW), "2023-11-14T23:13:20+01:00")) {
            assertEquals("INCR ida 1 AT " + NOW, apply("ida", time));
        }
        bad("give milliseconds", "ida", NOW / 1000);
        List.of(NOW + 3_700_000, Long.MAX_VALUE, "+999999999-01-01T00:00:00Z")
                .forEach(time -> bad("over an hour ahead", "ida", time));
        List.of("2023-11-14T23:13:20", "today", 1.5).forEach(time -> bad("RFC 3339", "ida", time));
        open("time=timestamp");
        assertEquals("INCR ida 1 AT " + NOW, apply("ida", 1));
    }

    @Test
    void eachOperationMakesItsWrite() {
        open("operation=set", "definition=GROUP city PERIOD DAY", "view=*", "values=value.n", "groups=city=value.city");
        assertEquals("SET ida 5 ALLVIEWS IN city oslo", apply("ida", Map.of("n", 5, "city", "oslo")));
        assertEquals("SET jo 6 ALLVIEWS", apply("jo", Map.of("n", 6)));
        assertEquals("REM ida", apply("ida", null));
        assertEquals(Map.of("jo", "6"), Scores.of(server, "b0"));
        open("operation=best");
        assertEquals("SET ida 5 BEST", apply("ida", 5));
        assertNull(write("ida", null));
        open("operation=set", "values=", "metadata=value");
        assertEquals("SET ida META Ida", apply("ida", "Ida"));
        open("operation=remove", "values=", "view=all");
        assertEquals("REM ida VIEW all", apply("ida", "anything"));
        open("tombstones=report");
        bad("tombstone", "ida", null);
        assertEquals(0, target.board().count());
    }

    @Test
    void badSettingsAreRefusedByName() {
        Map.of(
                        "member=seller", "'seller' is no path",
                        "member=value..id", "is no path",
                        "values=", "rankboard.values is needed",
                        "values=a=1,2", "name the field of every value",
                        "values=a=1,a=2", "'a' is given twice",
                        "groups=value.city", "group=path",
                        "operation=remove", "takes no values",
                        "operation=add", "increment, set, best, remove",
                        "view=*", "only to set values",
                        "shards=-1", "at least 0")
                .forEach((setting, reason) -> refused(ConfigException.class, reason, () -> settings(setting)));
        refused(ConfigException.class, "is in the key", () -> settings("tombstones=remove", "member=value.id"));
    }

    @Test
    void settingsThatDoNotFitTheBoardAreRefusedWhenItIsOpened() {
        refused(ConnectException.class, "takes values for [sales]", () -> open("values=sale=1"));
        refused(ConnectException.class, "has no field for 2", () -> open("values=1,2"));
        refused(ConnectException.class, "decimals", () -> open("values=0.001"));
        refused(ConnectException.class, "week", () -> open("view=week"));
        refused(ConnectException.class, "town", () -> open("groups=town=value"));
        refused(
                ConnectException.class,
                "ALLVIEWS",
                () -> open("board=daily", "definition=PERIOD DAY", "operation=set"));
    }
}
