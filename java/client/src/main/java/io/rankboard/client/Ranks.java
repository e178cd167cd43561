package io.rankboard.client;

import io.rankboard.client.net.Command;
import io.rankboard.client.net.Reply;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Ranks on the whole board for rows that single shards gave, and the extras that depend on them. */
final class Ranks {
    /** Rows placed in one round: about a millisecond of each shard's time. */
    private static final int SLICE = 250;

    /** How many rows of the whole board come before a row, and how many of those have a better score. */
    private static final class Place {
        long before;
        long better;
    }

    private Ranks() {}

    /** As {@code WITHPERCENT} prints it, for a shared rank. */
    static BigDecimal percent(long rank, long everyone) {
        return BigDecimal.valueOf(rank * 100)
                .divide(BigDecimal.valueOf(Math.max(rank, everyone)), 2, RoundingMode.CEILING);
    }

    /** Ranks and finishes rows from anywhere in the ranking. */
    static List<Row> ofEach(Merge merge, List<Row> rows) {
        merge.refuseDense();
        Iterator<Place> places = places(merge, rows, merge.ties == Ties.SHARED).iterator();
        rows.forEach(row -> row.rank = places.next().better + 1);
        return finish(merge, rows, false);
    }

    /** Ranks and finishes rows that follow one another, for which the place of the first is enough. */
    static List<Row> ofRun(Merge merge, List<Row> rows) {
        merge.refuseDense();
        return rows.isEmpty()
                ? rows
                : finish(merge, numberingAt(merge, rows.get(0), merge.ties).assign(rows), true);
    }

    /** Makes ranked rows ready for the caller. {@code run} says that they follow one another. */
    static List<Row> finish(Merge merge, List<Row> rows, boolean run) {
        if (merge.keys.count() > 1 && !rows.isEmpty()) {
            if (merge.query.extras.contains(Extra.PERCENT)) {
                addPercent(merge, rows, run);
            }
            if (merge.query.since != null) {
                addSince(merge, rows);
            }
        }
        if (!merge.wantsPositions) {
            rows.forEach(row -> row.position = null);
        }
        return rows;
    }

    private static Numbering numberingAt(Merge merge, Row first, Ties ties) {
        Place place = places(merge, List.of(first), ties == Ties.SHARED).get(0);
        return new Numbering(ties, place.before, place.better + 1, first.standing());
    }

    /** Without {@code shared}, every row before counts as better. */
    private static List<Place> places(Merge merge, List<Row> all, boolean shared) {
        List<Place> places = all.stream().map(row -> new Place()).toList();
        Query bare = merge.query.only(Extra.POSITION).ties(Ties.SHARED);
        for (int start = 0; start < all.size(); start += SLICE) {
            List<Row> rows = Merge.slice(all, start, SLICE);
            Map<Integer, List<Reply>> shards = merge.round((shard, key) -> {
                List<Command> commands = new ArrayList<>();
                Query dated = bare.view(merge.query.view);
                for (Row row : rows) {
                    commands.add(dated.scope(Merge.place(key, row)));
                    // If the shard's last row before ours ties with it, its shared rank tells where the ties begin.
                    if (shared) {
                        commands.add(dated.finish(Command.of("RANK.TOP", key, 1, "BEFORE", row.position)));
                    }
                }
                return commands;
            });
            for (List<Reply> own : shards.values()) {
                Iterator<Reply> replies = own.iterator();
                for (int i = 0; i < rows.size(); i++) {
                    long before = replies.next().number() - 1;
                    List<Row> last = shared ? bare.readRows(merge.keys.scoreNames, replies.next()) : List.of();
                    boolean tied = !last.isEmpty()
                            && last.get(0).standing().equals(rows.get(i).standing());
                    places.get(start + i).before += before;
                    places.get(start + i).better += tied ? last.get(0).rank - 1 : before;
                }
            }
        }
        return places;
    }

    private static void addPercent(Merge merge, List<Row> rows, boolean run) {
        long[] shared = run
                ? rows.stream()
                        .mapToLong(numberingAt(merge, rows.get(0), Ties.SHARED)::next)
                        .toArray()
                : places(merge, rows, true).stream()
                        .mapToLong(place -> place.better + 1)
                        .toArray();
        long everyone = everyone(merge);
        for (int i = 0; i < shared.length; i++) {
            rows.get(i).percent = percent(shared[i], everyone);
        }
    }

    /** What a percentage is of: the members before any {@code TOP} cut, or those of the group. */
    private static long everyone(Merge merge) {
        if (merge.query.group != null) {
            return Arrays.stream(merge.counts()).sum();
        }
        return merge
                .round((shard, key) -> List.of(View.describe(key, Objects.requireNonNullElse(merge.query.view, "all"))))
                .values()
                .stream()
                .mapToLong(replies -> View.described(replies.get(0)).total())
                .sum();
    }

    private static void addSince(Merge merge, List<Row> rows) {
        Merge then = new Merge(merge.keys, merge.query.only().view(merge.query.since));
        List<byte[]> members = rows.stream().map(row -> Bytes.raw(row.member)).toList();
        Map<Bytes, Long> ranks = new HashMap<>();
        ofEach(then, then.among(members)).forEach(row -> ranks.put(row.member, row.rank));
        rows.forEach(row -> row.since = ranks.getOrDefault(row.member, 0L));
    }
}
