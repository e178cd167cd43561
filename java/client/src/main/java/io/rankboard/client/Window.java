package io.rankboard.client;

import io.rankboard.client.net.Command;
import io.rankboard.client.net.Reply;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * The rows around one row, the anchor, ranked on the whole board in a single round. The anchor was read earlier, and
 * its member may have moved since. It is shown where it was, and its newer row is left out of the rows and the counts.
 */
final class Window {
    /** How many of a shard's rows are before the anchor, and the last few of them with the shard's own ranks. */
    private record Ahead(long count, List<Row> rows) {
        /** The ties end at the shard's last row before {@code first}, whose shared rank tells where they begin. */
        long tiedBefore(Row first) {
            int earlier = (int) rows.stream().filter(row -> row.isBefore(first)).count();
            if (earlier == 0 || !rows.get(earlier - 1).standing().equals(first.standing())) {
                return 0;
            }
            return Math.max(0, count + 1 - (rows.size() - earlier) - rows.get(earlier - 1).rank);
        }
    }

    private Window() {}

    /** A member's row in its own shard, or null. */
    static Row locate(Merge merge, byte[] member) {
        merge.refuseDense();
        int home = merge.keys.shardOf(member);
        Map<Integer, List<Reply>> replies = merge.round((shard, key) -> {
            if (shard == home) {
                return List.of(merge.query.finish(Command.of("RANK.GET", key, member)));
            }
            // The others are asked too, so that all have a say in what a relative view name means.
            return View.isRelative(merge.query.view)
                    ? List.of(merge.query.scope(Command.of("RANK.COUNT", key)))
                    : List.of();
        });
        Row row = merge.query.readRow(merge.keys.scoreNames, replies.get(home).get(0));
        if (row != null) {
            merge.checkFormula(row);
        }
        return row;
    }

    static List<Row> around(Merge merge, Row anchor, long above, long below) {
        byte[] member = Bytes.raw(anchor.member);
        int home = merge.keys.shardOf(member);
        int forTies = merge.ties == Ties.SHARED ? 1 : 0;
        Map<Integer, List<Reply>> replies = merge.round((shard, key) -> {
            // The anchor's newer row may be among those of its own shard.
            int spare = shard == home ? 1 : 0;
            Query query = merge.query;
            return List.of(
                            query.scope(Merge.place(key, anchor)),
                            query.finish(
                                    Command.of("RANK.TOP", key, above + spare + forTies, "BEFORE", anchor.position)),
                            query.finish(Command.of("RANK.TOP", key, below + spare, "AFTER", anchor.position)),
                            query.finish(Command.of("RANK.GET", key, member)))
                    .subList(0, 3 + spare);
        });
        List<Ahead> shards = new ArrayList<>();
        List<Row> before = new ArrayList<>();
        List<Row> after = new ArrayList<>();
        replies.forEach((shard, own) -> {
            shards.add(new Ahead(own.get(0).number() - 1, merge.readRows(shard, own.get(1))));
            before.addAll(shards.get(shard).rows);
            after.addAll(merge.readRows(shard, own.get(2)));
        });
        for (List<Row> side : List.of(before, after)) {
            side.removeIf(row -> row.member.equals(anchor.member));
            side.sort(Row.BEST_FIRST);
        }
        List<Row> rows = Merge.last(before, above);
        Row newer = merge.query.readRow(merge.keys.scoreNames, replies.get(home).get(3));
        Numbering numbering = numbering(merge.ties, shards, rows, anchor, newer);
        rows.add(anchor);
        rows.addAll(Merge.slice(after, 0, below));
        return numbering.assign(rows);
    }

    private static Numbering numbering(Ties ties, List<Ahead> shards, List<Row> above, Row anchor, Row newer) {
        boolean rose = newer != null && newer.isBefore(anchor);
        long ahead = shards.stream().mapToLong(Ahead::count).sum();
        long rowsBefore = Math.max(0, ahead - (rose ? 1 : 0) - above.size());
        Row first = above.isEmpty() ? anchor : above.get(0);
        long tied = shards.stream().mapToLong(shard -> shard.tiedBefore(first)).sum();
        if (rose && tied > 0 && newer.isBefore(first) && newer.standing().equals(first.standing())) {
            tied--;
        }
        return new Numbering(ties, rowsBefore, Math.max(0, rowsBefore - tied) + 1, first.standing());
    }
}
