package io.rankboard.spring;

import static io.rankboard.spring.App.ONE_BOARD;
import static io.rankboard.spring.App.PATIENT;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.rankboard.client.error.MissingBoardException;
import io.rankboard.testkit.Await;
import io.rankboard.testkit.Server;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What {@code application.yml} declares, and what start-up says about mistakes in it. */
class SettingsTest {
    private final Server server = Server.start();

    @AfterEach
    void stopServer() {
        server.close();
    }

    private App start(String yaml) {
        return App.start(App.on("lettuce", server.port()) + PATIENT + yaml);
    }

    @Test
    void theValueOfAnUnknownKeyIsNotQuoted() {
        StringWriter trace = new StringWriter();
        assertThrows(RuntimeException.class, () -> start("rankboard.password: s3cret\n"))
                .printStackTrace(new PrintWriter(trace));
        assertTrue(
                trace.toString().contains("rankboard.password")
                        && !trace.toString().contains("s3cret"),
                trace::toString);
    }

    @Test
    void everyOptionReachesTheServer() {
        String yaml = """
                rankboard:
                  boards:
                    - name: shop:Hot.1
                      fields:
                        - {name: trips, weight: 1, cap: 100, per: hour}
                        - {name: pay, digits: 2, order: asc, weight: 0.1}
                        - {name: rate, ratio: [pay, trips], digits: 3, at-least: 5, weight: -2}
                      tie-break: last
                      ties: shared
                      groups: [city, team]
                      totals: [team, brand]
                      periods: [{unit: day, keep: 7, top: 100}, {unit: week}]
                      auto-snapshots: [{unit: month, keep: 2}]
                      rolling: [{last: 3, unit: day}]
                      zone: Europe/Lisbon
                      day-start: "18:00"
                      week-start: sunday
                      late: 1h
                      memberTtl: 7d
                      dedup: 90
                      alert-top: 10
                      alert-jump: 5
                    - name: news
                      fields: [{name: heat, half-life: 1d}, {name: length, type: float}]
                      periods: [{unit: hour}]
                      no-all: true
                      max-length: 500
                """;
        String hot = "FIELD trips WEIGHT 1 CAP 100 PER HOUR FIELD pay DECIMAL 2 ASC WEIGHT 0.1 "
                + "FIELD rate RATIO pay trips 3 ATLEAST 5 WEIGHT -2 TIEBREAK LAST TIES SHARED GROUP city "
                + "GROUP team TOTALS GROUP brand TOTALS PERIOD DAY KEEP 7 TOP 100 PERIOD WEEK AUTOSNAP MONTH KEEP 2 "
                + "ROLLING 3 DAY TZ Europe/Lisbon DAYSTART 18:00 WEEKSTART SUN LATE 3600 MEMBERTTL 604800 DEDUP 90 "
                + "ALERTTOP 10 ALERTJUMP 5";
        String news = "FIELD heat HALFLIFE 86400 FIELD length FLOAT PERIOD HOUR NOALL MAXLEN 500";
        try (LogLines log = new LogLines()) {
            start(yaml).close();
            start(yaml).close();
            assertFalse(log.has("differs from its declaration"));
        }
        assertEquals(definition(create("twin1", hot)), definition("shop:Hot.1"));
        assertEquals(definition(create("twin2", news)), definition("news"));
    }

    private String create(String key, String options) {
        server.call((Object[]) ("RANK.CREATE " + key + " " + options).split(" "));
        return key;
    }

    private Object definition(String key) {
        List<?> info = server.list("RANK.INFO", key);
        return info.get(info.indexOf("create") + 1);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            boards: [{name: a, shrads: 2}]                          | rankboard.boards[0] takes [name, shards,
            boards: [{name: a, fields: [{name: x, wieght: 2}]}]     | rankboard.boards[0].fields[0].wieght
            cache.tll: 1s                                           | rankboard.cache takes [ttl, keep, max-rows]
            boards: {a: {shards: 2}}                                | rankboard.boards is a list
            boards: [{shards: 2}]                                   | a board needs a name
            boards: [{name: a}, {name: a}]                          | 'a' is declared twice
            boards: [{name: a, fields: [{name: x, type: decimal}]}] | the field 'x' needs digits
            boards: [{name: a, day-start: 18:00}]                   | with the quotes
            boards: [{name: a, ties: sahred}]                       | rankboard.boards[0].ties
            boards: [{name: a, dedup: 1500ms}]                      | 'a' in rankboard.boards cannot be set up: PT1.5S
            boards: [{name: a, no-all: true}]                       | 'a' in rankboard.boards cannot be set up: ERR
            boards: [{name: old, fields: [{name: y}]}]              | 'old' in rankboard.boards cannot be set up: ERR
            boards: [{name: old, shards: 2}]                        | 'old' is not sharded
            reads.threads: 0                                        | threads and queue must be 1 or more
            """)
    void aMistakeStopsTheApplication(String line, String reason) {
        create("old", "FIELD x");
        assertFails(reason, App.on("lettuce", server.port()) + PATIENT + "rankboard." + line);
        assertEquals(1L, server.call("DBSIZE"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"lettuce", "jedis"})
    void soDoesAWrongPassword(String library) {
        String login = "spring.data.redis.username: nobody\nspring.data.redis.password: wrong";
        // Lettuce may hide the refusal behind a closed connection, which is an outage.
        Await.until("start-up names the refusal", () -> {
            try (App app = App.start(App.on(library, server.port()) + PATIENT + ONE_BOARD + login)) {
                assertTrue(app.health().startsWith("DOWN"));
                return false;
            } catch (RuntimeException error) {
                return messages(error).contains("cannot be set up: WRONGPASS");
            }
        });
    }

    static String messages(Throwable error) {
        return error == null ? "" : error.getMessage() + "\n" + messages(error.getCause());
    }

    private static void assertFails(String reason, String yaml) {
        String said = messages(
                assertThrows(RuntimeException.class, () -> App.start(yaml).close()));
        assertTrue(said.contains(reason), said);
    }

    @Test
    void anExistingBoardIsLeftAloneWithAWarning() {
        Object before = definition(create("game", "FIELD x CAP 5 GROUP city ALERTTOP 3"));
        try (LogLines log = new LogLines()) {
            start("""
                    rankboard.boards:
                      - {name: game, fields: [{name: x, cap: 6}], groups: [city], periods: [{unit: day}], alert-top: 4}
                    """).close();
            assertTrue(log.has("differs from its declaration in [alert-top, fields, periods]"));
        }
        assertEquals(before, definition("game"));
    }

    @Test
    void creationAndHealthCanBeTurnedOff() {
        try (App app = start(ONE_BOARD + "rankboard.create: false\nmanagement.health.defaults.enabled: false")) {
            assertThrows(MissingBoardException.class, () -> app.board().incr("mira", 1));
            assertEquals(0L, server.call("DBSIZE"));
            server.call("RANK.INCR", "game", "mira", 1);
            assertEquals(1, App.prompt(app.board().count()).value());
            assertFalse(app.context().containsBean("rankboardHealthIndicator"));
        }
    }
}
