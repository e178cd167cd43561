package io.rankboard.client;

import io.rankboard.client.net.Command;
import io.rankboard.client.net.Confirm;
import io.rankboard.client.net.Reply;
import java.time.Duration;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;

/** An open board, of one key or many shards. Threads may share it. Its own reads are of the default view. */
public final class Board extends Ranking {
    private final Writer writer;
    private final History history;

    Board(Keys keys) {
        super(keys, Query.of());
        this.writer = new Writer(keys);
        this.history = new History(keys);
    }

    public String name() {
        return keys.name;
    }

    /** The key of each shard, in order. */
    public List<String> keys() {
        return keys.all;
    }

    /** The index among {@link #keys} of the shard that holds a member. */
    public int shardOf(CharSequence member) {
        return keys.shardOf(Bytes.raw(member));
    }

    /** The schema as it was when the board was opened. */
    public Schema schema() {
        return keys.schema;
    }

    /** The present size and schema. */
    public Info info() {
        return keys.askAll(key -> Command.of("RANK.INFO", key), Info::read).stream()
                .reduce(Info::plus)
                .orElseThrow();
    }

    /** Another view or group to read, or the same with extras. This sends nothing. */
    public Ranking ranking(Query query) {
        return new Ranking(keys, query);
    }

    /** The same board, whose writes wait until this many replicas have them, or else are unconfirmed. */
    public Board confirmedBy(int replicas, Duration timeout) {
        if (replicas < 0) {
            throw new IllegalArgumentException("the number of replicas cannot be negative");
        } else if (replicas > 0) {
            Rankboard.requireOwnConnections(keys.network, "a confirmed write");
        }
        Confirm confirm = replicas == 0 ? null : new Confirm(replicas, timeout);
        return new Board(new Keys(keys.network, keys.name, keys.all, keys.schema, confirm));
    }

    /** Adds to a member's fields, once, even if the command has to be sent again. */
    public Outcome incr(CharSequence member, Number... values) {
        return write(Write.incr(member, values));
    }

    public Outcome write(Write write) {
        return writeAll(List.of(write)).get(0).get();
    }

    /** Pipelines the writes. Those to one shard keep their order, unless an outage ends in the middle of them. */
    public List<Result<Outcome>> writeAll(List<Write> writes) {
        return writer.writeAll(writes);
    }

    /** As {@link #writeAll}, but it tells no scores or ranks, which costs the server much less. */
    public List<Result<Fed>> feed(List<Write> writes) {
        return writer.feed(writes);
    }

    /** Gives for each shard how many members were written. */
    public List<Result<Long>> write(Bulk bulk) {
        return writer.bulk(bulk);
    }

    /** Starts to follow a log, from the positions that the shards keep under this name. */
    public Feeder feeder(String source) {
        return new Feeder(keys, source);
    }

    /** The position that each shard has reached in a source, whatever its form. */
    public List<String> positions(String source) {
        return keys.askAll(key -> Command.of("RANK.SOURCE", key, source), Reply::text);
    }

    /** The names of the sources that any shard has a position in. */
    public SortedSet<String> sources() {
        SortedSet<String> names = new TreeSet<>();
        keys.askAll(
                        key -> Command.of("RANK.INFO", key),
                        info -> info.entries().apply("sources").map().keySet())
                .forEach(names::addAll);
        return names;
    }

    /** Changes every shard's settings. After an error some may have changed, so call it again. */
    public void alter(Definition settings) {
        writer.changeAll("RANK.ALTER", settings.words().toArray());
    }

    /** Keeps the best rows of an open view in each shard, and tells how many went. Null is the default view. */
    public long trim(long keep, String view) {
        return writer.changeAll("RANK.TRIM", keep, "VIEW", resolveView(view)).stream()
                .mapToLong(Reply::number)
                .sum();
    }

    /** Takes a member out of the ranking but keeps its score, and tells whether anything changed. */
    public boolean hide(CharSequence member, Reach reach) {
        return writer.change("RANK.HIDE", member, reach.words.toArray());
    }

    public boolean unhide(CharSequence member, Reach reach) {
        return writer.change("RANK.UNHIDE", member, reach.words.toArray());
    }

    /** Erases a member from everything, history included, and tells whether there was anything. */
    public boolean purge(CharSequence member) {
        return writer.change("RANK.PURGE", member);
    }

    /** Gives a member's rows in every view to a name that has none, and tells whether there were any. */
    public boolean rename(CharSequence from, CharSequence to) {
        return rename(from, to, null);
    }

    /** Joins two members. Both must belong in one shard, as nothing can move frozen rows between keys in one step. */
    public boolean rename(CharSequence from, CharSequence to, Join join) {
        if (shardOf(from) != shardOf(to)) {
            throw new IllegalArgumentException(
                    "'" + from + "' cannot be renamed to '" + to + "', which belongs in another shard");
        }
        Command rest = Command.of().add((Object) Bytes.raw(to)).addIf(join != null, join);
        return writer.change("RANK.RENAME", from, rest.words().toArray());
    }

    /** The views, sorted by name. */
    public List<View> views() {
        return history.views();
    }

    /** Turns a name such as {@code day:-1} into its date, by the slowest shard's clock. Null is the default view. */
    public String resolveView(String view) {
        return history.resolve(view);
    }

    /** Freezes each shard that lacks the snapshot. After an error, call it again to complete the rest. */
    public Snapshot.Report snapshot(Snapshot snapshot) {
        return history.snapshot(snapshot);
    }

    /** Drops a frozen view, and tells whether any shard had it. */
    public boolean dropView(String view) {
        return history.drop(view);
    }

    /** A member's place in each view whose name matches a glob pattern, or with null in all that hold it. */
    public List<Standing> history(CharSequence member, String pattern) {
        return history.of(Bytes.raw(member), pattern, false);
    }

    /** As {@link #history}, with the views in which the member is hidden. */
    public List<Standing> historyWithHidden(CharSequence member, String pattern) {
        return history.of(Bytes.raw(member), pattern, true);
    }
}
