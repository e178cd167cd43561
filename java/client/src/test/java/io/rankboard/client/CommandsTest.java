package io.rankboard.client;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.lettuce.core.RedisClient;
import io.lettuce.core.api.StatefulRedisConnection;
import io.rankboard.client.Drivers.Kind;
import io.rankboard.client.error.RefusedException;
import io.rankboard.client.jedis.JedisDriver;
import io.rankboard.client.lettuce.LettuceDriver;
import io.rankboard.testkit.Await;
import io.rankboard.testkit.Cluster;
import io.rankboard.testkit.Sentinel;
import java.math.BigDecimal;
import java.time.DayOfWeek;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import redis.clients.jedis.Jedis;

/** Every command, under each driver, protocol and kind of deployment. */
class CommandsTest {
    @AutoClose
    private static final Sentinel SENTINEL = Sentinel.start();

    @AutoClose
    private static final Cluster CLUSTER = Cluster.start(false);

    private static final AtomicInteger NAMES = new AtomicInteger();

    @AutoClose
    private final Drivers drivers = new Drivers();

    @ParameterizedTest
    @EnumSource
    void onOneServer(Kind kind) {
        tour(drivers.server(kind, SENTINEL.primary().port()), 0);
    }

    @ParameterizedTest
    @EnumSource
    void underSentinel(Kind kind) {
        tour(drivers.sentinel(kind, SENTINEL), 2);
    }

    @ParameterizedTest
    @EnumSource
    void onACluster(Kind kind) {
        Rankboard rankboard = drivers.cluster(kind, CLUSTER);
        tour(rankboard, 0);
        tour(rankboard, 5);
    }

    @Test
    void onBorrowedJedisConnections() {
        tour(
                drivers.on(JedisDriver.borrowing(
                        () -> new Jedis("127.0.0.1", SENTINEL.primary().port()))),
                3);
    }

    @Test
    void onAClientOfItsOwn() {
        for (String url : List.of(SENTINEL.primary().url(), SENTINEL.url(), CLUSTER.url())) {
            tour(drivers.on(LettuceDriver.connect(url)), 3);
        }
    }

    @Test
    void onAConnectionThatTheApplicationShares() {
        StatefulRedisConnection<String, String> connection =
                drivers.closing(RedisClient.create(SENTINEL.primary().url())).connect();
        Rankboard rankboard = drivers.on(LettuceDriver.sharing(connection));
        tour(rankboard, 0);

        Board board = rankboard.create("shared", Definition.of());
        IntStream.range(0, 200).parallel().forEach(i -> {
            board.incr("ann", 1);
            assertEquals("word" + i, connection.sync().echo("word" + i));
        });
        assertEquals("[1 ann 200]", board.top(1).toString());
        assertThrows(IllegalArgumentException.class, () -> rankboard.open("shared", 2));
        assertThrows(IllegalArgumentException.class, () -> board.confirmedBy(1, Duration.ofSeconds(1)));
    }

    private static void tour(Rankboard rankboard, int shards) {
        Definition shop = Definition.of()
                .field(Field.decimal("sales", 2).cap(1_000_000, Unit.YEAR))
                .field(Field.integer("orders"))
                .groupWithTotals("city");
        Board board = rankboard.create("tour" + NAMES.incrementAndGet(), shards, shop);
        writes(board);
        reads(board);
        corrections(board);
        exactness(rankboard.create("tour" + NAMES.incrementAndGet(), shards, Definition.of()));
        definitions(rankboard, shards);
        merges(rankboard);
    }

    private static void writes(Board board) {
        Write first =
                Write.incr("ann", new BigDecimal("0.10"), 1).in("city", "Oslo").meta("Ann Ø");
        assertEquals("0.10 1", board.write(first).score().toString());
        assertEquals(Status.DUPLICATE, board.write(first).status());
        assertEquals(
                new BigDecimal("0.30"),
                board.incr("ann", new BigDecimal("0.2")).score().value("sales"));
        assertThrows(RefusedException.class, () -> board.incr("ann", 0.001));

        List<Result<Outcome>> results = board.writeAll(List.of(
                Write.set("bo", Map.of("orders", 4, "sales", 70))
                        .in("city", "Oslo")
                        .version(5),
                Write.set("bo", 1).version(4),
                Write.incr("bo", 1).in("nowhere", "x"),
                Write.incr("cy", 2_000_000).in("city", "Rome").expireAfter(Duration.ofDays(1)),
                Write.incr("cy", 1).noPartial(),
                Write.set("cy", 50, 2).ifEqual(1_000_000, 0).keepTtl(),
                Write.set("cy", 1).ifAbsent(),
                Write.remove("nobody")));
        assertTrue(results.remove(2).error().orElseThrow() instanceof RefusedException);
        assertEquals(
                "[APPLIED, STALE, CAPPED, REJECTED, APPLIED, SKIPPED, SKIPPED]",
                results.stream().map(result -> result.get().status()).toList().toString());
        assertEquals("1000000.00 0", results.get(2).get().added().toString());

        assertEquals(
                3, sum(board.write(Bulk.set().add("dee", 20, 1).add("eli", 5, 1).add("fay", 3, 1))));
        assertEquals(
                1,
                sum(board.write(Bulk.incr().add("dee", 20, 1).add("gus", 1, 1).ifPresent())));
        assertEquals(1, sum(board.write(Bulk.remove().add("fay").add("gus"))));
        assertThrows(
                IllegalArgumentException.class, () -> board.write(Bulk.set().add("dee", 1)));
        List<Result<Fed>> fed = board.feed(
                List.of(Write.incr("dee", 1).alsoSet("orders", 9), Write.remove("eli"), Write.incr("x", 0.001)));
        assertEquals(Status.APPLIED, fed.get(1).get().status());
        assertThrows(RefusedException.class, fed.get(2)::get);
    }

    private static long sum(List<Result<Long>> results) {
        return results.stream().mapToLong(Result::get).sum();
    }

    private static void reads(Board board) {
        List<Row> all = board.top(10);
        assertEquals("[1 bo 70.00 4, 2 cy 50.00 2, 3 dee 41.00 9, 4 ann 0.30 1]", all.toString());
        assertEquals(all, board.rows().toList());
        assertEquals(all.subList(1, 3), board.top(1, 2));
        assertEquals(Optional.of(all.get(2)), board.get("dee"));
        assertEquals(Optional.empty(), board.get("nobody"));
        assertEquals(Optional.of(all.subList(0, 2)), board.near("bo", 1, 1));
        assertEquals(Optional.of(all.subList(0, 3)), board.nearFilled("bo", 1, 1));
        assertEquals(new Page(4, 2, 2, all.subList(3, 4)), board.page(2, 3));
        assertEquals(Optional.of(board.page(2, 3)), board.pageOf("ann", 3));
        assertEquals(List.of(all.get(1), all.get(3)), board.among(List.of("ann", "cy", "nobody")));
        assertEquals(2, board.amongRelative(List.of("ann", "cy")).get(1).rank());
        assertEquals(all.subList(2, 3), board.byScore(Range.all().atLeast(41).below(50), 0, 10));
        assertEquals(2, board.count(Range.all().above(41)));
        assertEquals(3, board.place(45, 0));
        assertTrue(all.containsAll(board.sample(3)) && board.sample(3).size() == 3);
        List<Row> scanned = new ArrayList<>();
        Scan scan = new Scan(Scan.START, List.of());
        do {
            scan = board.scan(scan.cursor(), 10);
            scanned.addAll(scan.rows());
        } while (!scan.cursor().equals(Scan.START));
        assertTrue(scanned.containsAll(all) && all.containsAll(scanned));

        Ranking rich = board.ranking(Query.of()
                .with(Extra.META, Extra.TIME, Extra.VERSION, Extra.TTL, Extra.GROUPS, Extra.POSITION, Extra.PERCENT));
        List<Row> rows = rich.top(4);
        assertEquals(5, rows.get(0).version());
        assertTrue(
                rows.get(0).ttl().isEmpty() && rows.get(1).ttl().orElseThrow().toHours() >= 23);
        assertEquals(new BigDecimal("50.00"), rows.get(1).percent().orElseThrow());
        assertEquals("Ann Ø", rows.get(3).meta().orElseThrow().toString());
        assertEquals(Map.of("city", Bytes.of("Oslo")), rows.get(3).groups());
        String position = rows.get(1).position().orElseThrow();
        assertEquals(all.subList(2, 4), board.after(position, 5));
        assertEquals(all.subList(0, 1), board.before(position, 5));
        assertEquals(2, board.placeOf(position));

        assertEquals(2, board.ranking(Query.of().in("city", "Oslo")).count());
        List<Row> cities =
                board.ranking(Query.of().by("city").with(Extra.COUNT)).top(5);
        assertEquals("[1 Oslo 70.30 5, 2 Rome 50.00 2]", cities.toString());
        assertEquals(2, cities.get(0).count());
        assertEquals(4, board.info().members());
    }

    private static void corrections(Board board) {
        assertEquals(new Snapshot.Report(4, 0), board.snapshot(Snapshot.named("monday")));
        assertEquals(
                new Snapshot.Report(4, board.keys().size()),
                board.snapshot(Snapshot.named("monday").reset()));
        board.write(Write.incr("ann", 100).view("monday").amend());
        assertEquals(
                1,
                board.ranking(Query.of().since("monday"))
                        .get("ann")
                        .orElseThrow()
                        .since()
                        .orElseThrow());
        assertEquals(
                List.of("all", "monday"), board.views().stream().map(View::name).toList());
        assertTrue(board.views().get(1).frozen() && board.views().get(1).revision() > 0);
        assertEquals(
                List.of(4L, 1L),
                board.history("ann", null).stream().map(Standing::rank).toList());

        assertTrue(board.hide("bo", Reach.ALL_VIEWS));
        assertEquals(Optional.empty(), board.get("bo"));
        assertEquals("0 bo 70.00 4", board.getWithHidden("bo").orElseThrow().toString());
        assertEquals(0, board.historyWithHidden("bo", "mon*").get(0).rank());
        assertEquals(
                "bo",
                board.scanHidden(board.shardOf("bo") + ":0", 100).rows().get(0).member());
        assertTrue(board.unhide("bo", Reach.view("monday")) && board.unhide("bo", Reach.OPEN));

        String heir = IntStream.iterate(0, i -> i + 1)
                .mapToObj(i -> "cy" + i)
                .filter(name -> board.shardOf(name) == board.shardOf("cy"))
                .findFirst()
                .orElseThrow();
        assertTrue(board.rename("cy", heir));
        board.write(Write.set("cy", 1));
        assertTrue(board.rename("cy", heir, Join.SUM));
        assertEquals("51.00 2", board.get(heir).orElseThrow().score().toString());
        assertTrue(board.purge(heir));
        assertFalse(board.purge(heir));
        assertTrue(board.dropView("monday"));
        assertFalse(board.dropView("monday"));
        board.alter(Definition.of().dropTotals("city").cap("sales", 0, Unit.YEAR));
        assertNull(board.info().schema().fields().get(0).cap());
        assertEquals(3, board.trim(0, null));
    }

    private static void exactness(Board board) {
        Bytes odd = Bytes.of(new byte[] {(byte) 0xff, 0, '\r', '\n'});
        Instant time = Instant.now().truncatedTo(ChronoUnit.SECONDS).plusNanos(123_000);
        board.write(Write.set(odd, Long.MAX_VALUE - 1).version(Long.MAX_VALUE).at(time));
        board.incr(odd, 0);
        Row row =
                board.ranking(Query.of().with(Extra.TIME, Extra.VERSION)).top(1).get(0);
        assertEquals(odd, row.rawMember());
        assertEquals(BigDecimal.valueOf(Long.MAX_VALUE - 1), row.score().value());
        assertEquals(Long.MAX_VALUE, row.version());
        assertEquals(Optional.of(time), row.time());
    }

    private static void definitions(Rankboard rankboard, int shards) {
        Definition rich = Definition.of()
                .field(Field.integer("trips").weight(1))
                .field(Field.integer("late").lowestFirst().weight(-0.5))
                .field(Field.ratio("rate", "late", "trips", 2).atLeast(3).weight(0))
                .tieBreak(TieBreak.LAST)
                .ties(Ties.SHARED)
                .group("city")
                .period(Unit.YEAR, 2, 10)
                .autoSnapshot(Unit.WEEK, 3)
                .rolling(7, Unit.DAY)
                .zone(ZoneId.of("Europe/Lisbon"))
                .dayStart(LocalTime.of(4, 0))
                .weekStart(DayOfWeek.SUNDAY)
                .late(Duration.ofMinutes(1))
                .memberTtl(Duration.ofDays(1))
                .dedup(Duration.ofMinutes(2))
                .alertTop(3)
                .alertJump(2);
        Board board = rankboard.create("tour" + NAMES.incrementAndGet(), shards, rich);
        assertEquals(List.of("day:last7"), board.schema().windows());
        assertEquals(
                List.of(new Schema.Period(Unit.YEAR, 2, 10)), board.schema().periods());
        assertEquals(
                board.schema(),
                rankboard
                        .create(board.name() + "b", board.schema().definition())
                        .schema());
        assertNull(board.incr("ann", 2, 1).score().value("rate"));
        board.alter(Definition.of().weight("trips", 2).dropRolling(7, Unit.DAY));
        Await.until("the rebuild has ended", () -> !board.info().rebuilding());
        assertEquals("[1 ann 3.50 2 1 nil]", board.top(1).toString());
    }

    private static void merges(Rankboard rankboard) {
        String tag = "{merge" + NAMES.incrementAndGet() + "}";
        rankboard.create(tag + "a", Definition.parse(" FIELD  laps ")).incr("ann", 3);
        rankboard.create(tag + "b", Definition.of("FIELD", "laps")).incr("bo", 5);
        List<String> keys = List.of(tag + "none", tag + "a", tag + "b");
        List<Row> rows = rankboard.topOfKeys(keys, 0, 5, false, Query.of());
        assertEquals("[1 bo 5, 2 ann 3]", rows.toString());
        assertEquals(List.of("laps"), rows.get(0).score().names());
        assertEquals(Optional.of(rows), rankboard.nearInKeys(keys, "ann", 1, 1, false, Query.of()));
        assertEquals(1, rankboard.call(tag + "a", "DEL", tag + "a").number());
    }
}
