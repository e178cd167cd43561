package io.rankboard.client;

import io.rankboard.client.error.ShardMismatchException;
import io.rankboard.client.net.Command;
import io.rankboard.client.net.Reply;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BiFunction;
import java.util.function.Function;

/** One read over many shards. All its rounds see the same view. */
final class Merge {
    /** How the module's refusal of a position begins. Ours are its own, so they are from other weights. */
    private static final String FOREIGN_POSITION = "ERR position ";

    final Keys keys;
    final Ties ties;
    final boolean wantsPositions;
    /** What the shards are asked: the caller's query, with positions. */
    Query query;
    /** How the first position seen ends, which stands for the weights if they were ever changed. */
    private String formula;

    Merge(Keys keys, Query wanted) {
        this.keys = keys;
        this.ties = wanted.ties != null ? wanted.ties : keys.schema.ties();
        this.wantsPositions = wanted.extras.contains(Extra.POSITION);
        this.query = wanted.with(Extra.POSITION)
                .ties(ties)
                .view(wanted.view != null ? wanted.view : keys.schema.defaultView());
    }

    /**
     * One round over the shards for which there are commands.
     *
     * <p>A relative view name is replaced by its date at no extra round: each shard says what the name meant before
     * and after its commands. Only if they disagree is the round repeated, with the earliest date.
     */
    SortedMap<Integer, List<Reply>> round(BiFunction<Integer, String, List<Command>> build) {
        boolean relative = View.isRelative(query.view);
        Map<Integer, List<Command>> requests = new TreeMap<>();
        for (int shard = 0; shard < keys.count(); shard++) {
            List<Command> commands = new ArrayList<>(build.apply(shard, keys.get(shard)));
            if (commands.isEmpty()) {
                continue;
            }
            if (relative && keys.count() > 1) {
                commands.add(0, View.describe(keys.get(shard), query.view));
                commands.add(commands.get(0));
            }
            requests.put(shard, commands);
        }
        SortedMap<Integer, List<Reply>> replies = keys.round(requests, query.fromReplicas);
        TreeSet<String> names = new TreeSet<>();
        for (List<Reply> own : replies.values()) {
            if (own.stream().anyMatch(Merge::refusesPosition)) {
                throw mixedWeights();
            }
            if (relative && keys.count() > 1) {
                names.add(View.described(own.remove(0)).name());
                names.add(View.described(own.remove(own.size() - 1)).name());
            }
        }
        if (!names.isEmpty()) {
            query = query.view(names.first());
        }
        return names.size() > 1 ? round(build) : replies;
    }

    private static boolean refusesPosition(Reply reply) {
        return reply.error() != null && reply.error().getMessage().startsWith(FOREIGN_POSITION);
    }

    /** One number from each shard. */
    long[] numbers(Function<String, Command> command) {
        return round((shard, key) -> List.of(query.scope(command.apply(key)))).values().stream()
                .mapToLong(replies -> replies.get(0).number())
                .toArray();
    }

    long[] counts() {
        return numbers(key -> Command.of("RANK.COUNT", key));
    }

    /** The rows of one command to each shard for which it is not null, best first. */
    List<Row> gather(BiFunction<Integer, String, Command> build) {
        List<Row> rows = new ArrayList<>();
        round((shard, key) -> {
                    Command command = build.apply(shard, key);
                    return command == null ? List.of() : List.of(query.finish(command));
                })
                .forEach((shard, replies) -> rows.addAll(readRows(shard, replies.get(0))));
        rows.sort(Row.BEST_FIRST);
        return rows;
    }

    List<Row> top(long count) {
        return new Numbering(ties).assign(slice(gather((shard, key) -> Command.of("RANK.TOP", key, count)), 0, count));
    }

    /** The rows of those members that are present, best first, with their shards' own ranks. */
    List<Row> among(List<byte[]> members) {
        List<List<Integer>> shares = keys.shareOut(members.size(), members::get);
        return gather((shard, key) -> shares.get(shard).isEmpty()
                ? null
                : Command.of("RANK.AMONG", key, shares.get(shard).size())
                        .addAll(shares.get(shard).stream().map(members::get).toList()));
    }

    /** Refuses a member that was written under another shard count. */
    List<Row> readRows(int shard, Reply reply) {
        List<Row> rows = query.readRows(keys.scoreNames, reply);
        for (Row row : rows) {
            int home = keys.shardOf(Bytes.raw(row.member));
            if (home != shard) {
                throw new ShardMismatchException("the member '" + row.member + "' is in '" + keys.get(shard)
                        + "', but with " + keys.count() + " shards belongs in '" + keys.get(home) + "'");
            }
        }
        if (!rows.isEmpty()) {
            checkFormula(rows.get(0));
        }
        return rows;
    }

    /** Refuses a row whose position does not compare with those seen so far. */
    void checkFormula(Row row) {
        int dot = row.position.indexOf('.');
        String own = dot < 0 ? "" : row.position.substring(dot);
        if (formula != null && !formula.equals(own)) {
            throw mixedWeights();
        }
        formula = own;
    }

    void refuseDense() {
        if (ties == Ties.DENSE) {
            throw new IllegalArgumentException(
                    "dense ranks cannot be added across shards: ask for shared or unique ties");
        }
    }

    private ShardMismatchException mixedWeights() {
        return new ShardMismatchException("the view of '" + keys.name + "' has other weights in some shards, or they "
                + "changed during the read; try again once every shard has finished the same RANK.ALTER");
    }

    /** Asks for 1 plus the number of rows before a row. */
    static Command place(String key, Row row) {
        return Command.of("RANK.PLACE", key, "POSITION", row.position);
    }

    /** As many of these rows as there are. */
    static List<Row> slice(List<Row> rows, long offset, long count) {
        int from = (int) Math.min(offset, rows.size());
        return new ArrayList<>(rows.subList(from, from + (int) Math.min(count, rows.size() - from)));
    }

    static List<Row> last(List<Row> rows, long count) {
        return slice(rows, Math.max(0, rows.size() - count), count);
    }
}
