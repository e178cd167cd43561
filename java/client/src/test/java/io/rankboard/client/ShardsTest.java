package io.rankboard.client;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.rankboard.client.error.ShardMismatchException;
import io.rankboard.client.lettuce.LettuceDriver;
import io.rankboard.testkit.Await;
import io.rankboard.testkit.Cluster;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A sharded board answers as one key with the same members does, and as the Rust client does on the same keys. */
class ShardsTest {
    private static final int SHARDS = 7;
    private static final int MEMBERS = 900;
    private static final long NOON = Instant.parse("2027-03-10T12:00:00Z").toEpochMilli();
    private static final String RIDERS = "FIELD a WEIGHT 2 FIELD b WEIGHT -0.5 FIELD r RATIO a b 2 ATLEAST 2 WEIGHT 3 "
            + "GROUP city TOTALS PERIOD DAY";

    @AutoClose
    private static final Cluster CLUSTER = Cluster.start(false);

    @AutoClose
    private static final Rankboard RANKBOARD = Rankboard.on(LettuceDriver.connect(CLUSTER.url()));

    private final Random random = new Random(19);

    @BeforeAll
    static void keepClearOfMidnight() {
        CLUSTER.nodes().forEach(node -> node.call("RANK.DEBUG", "CLOCK", NOON));
    }

    /** The sharded board and then its twin in one key, with many ties and a snapshot called "before". */
    private List<Board> twins(String name, String options) {
        Definition definition = Definition.parse(options);
        List<Board> boards =
                List.of(RANKBOARD.create(name, SHARDS, definition), RANKBOARD.create(name + "-whole", definition));
        for (int round = 0; round < 2; round++) {
            List<Write> writes = IntStream.range(0, 2 * MEMBERS)
                    .mapToObj(i -> Write.incr(member(), random.nextInt(4), random.nextInt(3))
                            .in("city", "c" + random.nextInt(random.nextInt(40) + 1))
                            .at(Instant.ofEpochMilli(NOON - random.nextInt(5_000))))
                    .toList();
            for (Board board : boards) {
                board.feed(writes).forEach(Result::get);
                board.snapshot(Snapshot.named("before"));
            }
        }
        return boards;
    }

    private String member() {
        return "mé" + random.nextInt(MEMBERS);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "FIELD a FIELD b ASC GROUP city TOTALS PERIOD DAY",
                "FIELD a DECIMAL 2 FIELD b TIES SHARED TIEBREAK LAST GROUP city TOTALS PERIOD DAY NOALL",
                "FIELD r RATIO a b 1 ATLEAST 30 ASC FIELD a FIELD b TIEBREAK MEMBER GROUP city TOTALS PERIOD DAY",
                RIDERS
            })
    void everyReadEqualsThatOfOneKey(String options) {
        List<Board> boards = twins("twin" + options.hashCode(), options);
        for (int step = 0; step < 40; step++) {
            Query query = query();
            boolean groups = query.by != null;
            List<String> names = IntStream.range(0, 9)
                    .mapToObj(i -> groups ? "c" + random.nextInt(45) : member())
                    .toList();
            int offset = random.nextInt(groups || query.group != null ? 50 : MEMBERS + 20);
            int count = random.nextInt(12);
            Range range = Range.all().above(random.nextInt(8)).atMost(8 + random.nextInt(300));
            List<Function<Ranking, Object>> reads = new ArrayList<>(List.of(
                    Ranking::count,
                    ranking -> ranking.count(range),
                    ranking -> ranking.top(count),
                    ranking -> ranking.top(offset, count),
                    ranking -> ranking.page(offset / 7 + 1, 7),
                    ranking -> ranking.pageOf(names.get(0), 7),
                    ranking -> ranking.get(names.get(1)),
                    ranking -> ranking.near(names.get(2), count, 2),
                    ranking -> ranking.nearFilled(names.get(3), 3, 2 * count),
                    ranking -> ranking.among(names),
                    ranking -> ranking.amongRelative(names),
                    ranking -> ranking.byScore(range, count, 9)));
            if (!groups) {
                String position = boards.get(1)
                        .ranking(Query.of().with(Extra.POSITION))
                        .sample(1)
                        .get(0)
                        .position;
                reads.add(ranking -> ranking.after(position, count));
                reads.add(ranking -> ranking.before(position, count));
                reads.add(ranking -> ranking.placeOf(position));
                reads.add(ranking -> ranking.place(count, 3));
            }
            if (!groups && step % 8 == 0) {
                reads.add(ranking -> ranking.rows().toList());
            }
            for (Function<Ranking, Object> read : reads) {
                assertEquals(
                        read.apply(boards.get(1).ranking(query)),
                        read.apply(boards.get(0).ranking(query)),
                        "read " + reads.indexOf(read) + " at step " + step + " of " + query);
            }
        }
        assertEquals(boards.get(1).history("mé7", null), boards.get(0).history("mé7", null));
    }

    private Query query() {
        Query query = Query.of()
                .view(new String[] {null, "day", "before"}[random.nextInt(3)])
                .ties(new Ties[] {null, Ties.UNIQUE, Ties.SHARED}[random.nextInt(3)]);
        query = random.nextBoolean() ? query.since("before").with(Extra.PERCENT) : query;
        return switch (random.nextInt(4)) {
            case 0 -> query.by("city").with(Extra.COUNT);
            case 1 -> query.in("city", "c" + random.nextInt(9)).with(Extra.POSITION);
            default -> query.with(Extra.TIME, Extra.GROUPS);
        };
    }

    @Test
    void theRustClientGivesTheSameRows() throws IOException {
        Board board = twins("both", RIDERS).get(0);
        Ranking shared = board.ranking(Query.of().ties(Ties.SHARED).view("day"));
        Ranking city = board.ranking(Query.of().in("city", "c1"));
        assertEquals(rankctl("top --count 1000"), lines(board.top(1000)));
        assertEquals(rankctl("top --count 30 --offset 600 --ties shared --view day"), lines(shared.top(600, 30)));
        assertEquals(
                rankctl("top --count 99 --by city"),
                lines(board.ranking(Query.of().by("city")).top(99)));
        // Arguments are in the machine's encoding, so this member is ASCII.
        board.write(Write.incr("plain", 3, 2).in("city", "c1"));
        assertEquals(
                rankctl("near plain --above 4 --below 2 --in city=c1"),
                lines(city.near("plain", 4, 2).orElseThrow()));
        assertEquals(rankctl("top --count 99 --in city=c1"), lines(city.top(99)));
    }

    private static List<String> lines(List<Row> rows) {
        return rows.stream()
                .map(row -> row.toString().replace("nil", "").replace(' ', ','))
                .toList();
    }

    private static List<String> rankctl(String arguments) throws IOException {
        String program = System.getenv("RANKCTL");
        assertNotNull(program, "RANKCTL must name the built tool; `make test-java` sees to it");
        List<String> command = new ArrayList<>(List.of(arguments.split(" ")));
        command.add(1, "both");
        command.add(0, program);
        command.addAll(List.of("--shards", "" + SHARDS, "--format", "csv", "--url", CLUSTER.url()));
        Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
        String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        assertEquals(0, process.onExit().join().exitValue(), output);
        return output.lines().skip(1).toList();
    }

    @Test
    void denseRanksAreCountedFromTheTopOnly() {
        List<Board> boards = twins("dense", "FIELD a FIELD b TIES DENSE GROUP city");
        assertEquals(boards.get(1).top(200, 50), boards.get(0).top(200, 50));
        assertEquals(boards.get(1).rows().toList(), boards.get(0).rows().toList());
        assertThrows(IllegalArgumentException.class, () -> boards.get(0).get("mé1"));
    }

    @Test
    void manyGroupsAreReadInPages() {
        Board board = RANKBOARD.create("guilds", 2, Definition.of().groupWithTotals("guild"));
        board.feed(IntStream.range(0, 9_000)
                        .mapToObj(i -> Write.incr("m" + i, i).in("guild", "g" + i % 3_000))
                        .toList())
                .forEach(Result::get);
        Ranking guilds = board.ranking(Query.of().by("guild"));
        assertEquals(3_000, guilds.count());
        assertEquals("[3000 g0 9000]", guilds.top(2_999, 5).toString());
    }

    @Test
    void shardsWithDifferentWeightsAreNotMerged() {
        Board board = twins("reweighted", RIDERS).get(0);
        RANKBOARD.call("reweighted:3", "RANK.ALTER", "reweighted:3", "FIELD", "a", "WEIGHT", "9");
        Await.until("the rebuild has ended", () -> !board.info().rebuilding());
        assertThrows(ShardMismatchException.class, () -> board.top(5));
        assertThrows(
                ShardMismatchException.class,
                () -> board.near(
                        board.ranking(Query.of().view("before")).top(1).get(0).member(), 1, 1));
        assertThrows(ShardMismatchException.class, () -> RANKBOARD.open("reweighted", SHARDS));
    }

    @Test
    void aShardWhoseClockIsBehindNamesTheDay() {
        Board board = RANKBOARD.create("clocks", SHARDS, Definition.of().period(Unit.DAY, 5));
        IntStream.range(0, 50).forEach(i -> board.incr("m" + i, i));
        try {
            CLUSTER.primaryOf("clocks:0").call("RANK.DEBUG", "CLOCK", NOON + 13 * 3_600_000);
            assertEquals("day:2027-03-10", board.resolveView("day"));
            assertEquals(board.top(50), board.ranking(Query.of().view("day")).top(50));
        } finally {
            // Boards stay in the day that they have reached, so none is left for the other tests.
            CLUSTER.nodes().forEach(node -> node.call("FLUSHALL"));
            keepClearOfMidnight();
        }
    }

    @Test
    void aMemberThatKeepsMovingIsNeverCountedTwice() {
        Board board = RANKBOARD.create("moving", SHARDS, Definition.of());
        IntStream.range(1, 41).forEach(i -> board.incr("m" + i, 2 * i));
        board.incr("me", 1);
        AtomicBoolean done = new AtomicBoolean();
        CompletableFuture<Void> mover = CompletableFuture.runAsync(() -> {
            while (!done.get()) {
                board.write(Write.set("me", 2 * random.nextInt(41) + 1));
            }
        });
        try {
            for (int i = 0; i < 300; i++) {
                List<Row> rows = board.near("me", 3, 3).orElseThrow();
                List<Row> own =
                        rows.stream().filter(row -> row.member().equals("me")).toList();
                assertEquals(1, own.size());
                assertEquals(
                        41 - own.get(0).score().value().intValue() / 2,
                        own.get(0).rank(),
                        rows.toString());
            }
        } finally {
            done.set(true);
            mover.join();
        }
    }
}
