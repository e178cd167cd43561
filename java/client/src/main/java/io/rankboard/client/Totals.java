package io.rankboard.client;

import io.rankboard.client.error.RefusedException;
import io.rankboard.client.error.ShardMismatchException;
import io.rankboard.client.net.Command;
import io.rankboard.client.net.Reply;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Ranks the groups of a sharded board. Each shard has part of every group's sum, so all its groups are fetched. */
final class Totals {
    /** A shard lists its groups in one step, and its server answers nobody else meanwhile. */
    private static final long MAX_GROUPS = 100_000;

    private final Merge merge;
    private final long[] sizes;
    private long page = 1_000;

    private Totals(Keys keys, Query query) {
        this.merge = new Merge(keys, query);
        // The shards check the query, and so refuse what BY does not take.
        merge.query = query.view(merge.query.view).since(null).with(Extra.COUNT);
        this.sizes = new long[keys.count()];
    }

    /** Every group's row, best first. */
    static List<Row> of(Keys keys, Query query) {
        List<Row> rows = new Totals(keys, query).ranked();
        Map<Bytes, Long> earlier = new HashMap<>();
        if (query.since != null) {
            new Totals(keys, query.view(query.since)).ranked().forEach(row -> earlier.put(row.member, row.rank));
        }
        for (Row row : rows) {
            row.since = earlier.getOrDefault(row.member, 0L);
            row.count = query.extras.contains(Extra.COUNT) ? row.count : 0;
        }
        return rows;
    }

    private List<Row> ranked() {
        List<Row> parts = parts();
        Formula formula = new Formula(schemaOfView());
        Map<Bytes, List<Row>> groups = new HashMap<>();
        parts.forEach(part ->
                groups.computeIfAbsent(part.member, group -> new ArrayList<>()).add(part));
        List<Row> rows = new ArrayList<>();
        groups.forEach((group, own) -> {
            Row row = Row.of(
                    0, group, formula.sum(group, own.stream().map(Row::score).toList()));
            row.count = own.stream().mapToLong(Row::count).sum();
            rows.add(row);
        });
        rows.sort(Comparator.comparing(Row::score, formula::compare).thenComparing(Row::rawMember));
        long shared = 0;
        for (int i = 0; i < rows.size(); i++) {
            Row row = rows.get(i);
            shared = i > 0 && rows.get(i - 1).score.equals(row.score) ? shared : i + 1;
            row.rank = merge.ties == Ties.UNIQUE ? i + 1 : shared;
            row.percent = merge.query.extras.contains(Extra.PERCENT) ? Ranks.percent(shared, rows.size()) : null;
        }
        return rows;
    }

    private List<Row> parts() {
        while (true) {
            try {
                List<Row> rows = new ArrayList<>();
                if (fetch(rows)) {
                    return rows;
                }
            } catch (RefusedException error) {
                if (page == 1 || !error.getMessage().contains("rank.max-rows")) {
                    throw error;
                }
                page /= 2;
            }
        }
    }

    /**
     * Tells whether it got all the groups. Each shard is read at one instant, or groups that move between pages would
     * be added twice or never.
     */
    private boolean fetch(List<Row> rows) {
        Map<Integer, List<Reply>> shards = merge.round((shard, key) -> {
            List<Command> commands = new ArrayList<>(List.of(merge.query.scope(Command.of("RANK.COUNT", key))));
            for (long offset = 0; offset <= sizes[shard]; offset += page) {
                commands.add(merge.query.finish(Command.of("RANK.TOP", key, page, "OFFSET", offset)));
            }
            return commands;
        });
        boolean whole = true;
        for (int shard : shards.keySet()) {
            List<Reply> pages = shards.get(shard);
            long size = pages.remove(0).number();
            if (size > MAX_GROUPS) {
                throw new IllegalArgumentException("BY over shards adds up at most " + MAX_GROUPS + " groups");
            }
            whole &= size <= pages.size() * page;
            sizes[shard] = size + size / 8;
            pages.forEach(reply -> rows.addAll(merge.query.readRows(merge.keys.scoreNames, reply)));
        }
        return whole;
    }

    /** Checks that the shards agree on the view's weights, and gives a schema that has those of its ratios. */
    private Schema schemaOfView() {
        Keys keys = merge.keys;
        if (!keys.schema.isWeighted()) {
            return keys.schema;
        }
        List<Row> best = new Merge(keys, merge.query.only().by(null).ties(Ties.UNIQUE)).top(1);
        if (best.isEmpty() || keys.inputNames.size() == keys.schema.fields().size()) {
            return keys.schema;
        }
        // Only the present weights can be read. The default view takes no position that was made under others.
        List<Command> commands = List.of(Command.of("RANK.INFO", keys.get(0)), Merge.place(keys.get(0), best.get(0)));
        List<Reply> replies =
                keys.round(Map.of(0, commands), merge.query.fromReplicas).get(0);
        if (replies.get(1).error() != null) {
            throw new ShardMismatchException(
                    "BY cannot add up weighted ratios over shards in a view whose weights are no longer the board's");
        }
        return Schema.read(replies.get(0));
    }
}
