package io.rankboard.client;

import io.rankboard.client.net.Command;
import io.rankboard.client.net.Reply;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Spliterator;
import java.util.Spliterators;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

/**
 * The reads of one ranking. A {@link Board} is its own default ranking, and {@link Board#ranking} gives any other.
 * Ranks are those of the whole board, however many shards it has.
 */
public sealed class Ranking permits Board {
    final Keys keys;
    private final Query query;
    private final Reader reader;

    Ranking(Keys keys, Query query) {
        this.keys = keys;
        this.query = query;
        this.reader = Reader.of(keys, query);
    }

    public long count() {
        return reader.count();
    }

    public long count(Range range) {
        return reader.count(range);
    }

    public List<Row> top(int count) {
        return top(0, count);
    }

    /** The rows after the best {@code offset}. Over shards, a deep offset takes a few more rounds, not more rows. */
    public List<Row> top(long offset, int count) {
        requireCounts(offset, count);
        return reader.top(offset, count);
    }

    /** The page of this number, from 1. */
    public Page page(long page, int size) {
        if (page < 1 || size < 1) {
            throw new IllegalArgumentException("a page's number and size start at 1");
        }
        if (reader instanceof KeyReader alone) {
            return alone.page(page, size).orElseThrow();
        }
        long total = count();
        long pages = (total + size - 1) / size;
        return new Page(total, page, pages, top(page > pages ? total : (page - 1) * size, size));
    }

    /** The page that a member is on. */
    public Optional<Page> pageOf(CharSequence member, int size) {
        if (reader instanceof KeyReader alone) {
            return alone.page("OF", Bytes.raw(member), size);
        }
        return new Ranking(keys, query.only().ties(Ties.UNIQUE))
                .get(member)
                .map(row -> page((row.rank - 1) / Math.max(1, size) + 1, size));
    }

    /** The rows after a {@link Row#position}. Paging with it repeats no row that stood still. */
    public List<Row> after(String position, int count) {
        return beside("AFTER", position, count);
    }

    /** The rows just before a {@link Row#position}, best first. */
    public List<Row> before(String position, int count) {
        return beside("BEFORE", position, count);
    }

    private List<Row> beside(String side, String position, int count) {
        return reader instanceof KeyReader alone
                ? alone.rows(alone.command("RANK.TOP", count, side, position))
                : new ShardReader(keys, query).beside(side, position, count);
    }

    public Optional<Row> get(CharSequence member) {
        return reader instanceof KeyReader
                ? own(member, false)
                : near(member, 0, 0).map(rows -> rows.get(0));
    }

    /** As {@link #get}, but a hidden member has a row too, whose rank is 0. */
    public Optional<Row> getWithHidden(CharSequence member) {
        Optional<Row> own = own(member, true);
        if (reader instanceof KeyReader) {
            return own;
        }
        own.ifPresent(row -> row.since = 0);
        return own.filter(row -> row.rank == 0).or(() -> get(member));
    }

    private Optional<Row> own(CharSequence member, boolean hidden) {
        int home = keys.shardOf(Bytes.raw(member));
        Command get = Command.of("RANK.GET", keys.get(home), Bytes.raw(member)).addIf(hidden, "WITHHIDDEN");
        return Optional.ofNullable(
                query.readRow(keys.scoreNames, keys.ask(home, query.finish(get), query.fromReplicas)));
    }

    /** A member with its neighbours. It is empty if the member is absent. */
    public Optional<List<Row>> near(CharSequence member, int above, int below) {
        requireCounts(above, below);
        return reader.near(Bytes.raw(member), above, below, false);
    }

    /** As {@link #near}, but at the ranking's ends the window slides to keep its size. */
    public Optional<List<Row>> nearFilled(CharSequence member, int above, int below) {
        requireCounts(above, below);
        return reader.near(Bytes.raw(member), above, below, true);
    }

    /** The rows of those members that are present, best first. */
    public List<Row> among(Collection<? extends CharSequence> members) {
        return among(members, false);
    }

    /** As {@link #among(Collection)}, but the rows are ranked among themselves. */
    public List<Row> amongRelative(Collection<? extends CharSequence> members) {
        return among(members, true);
    }

    private List<Row> among(Collection<? extends CharSequence> members, boolean relative) {
        return members.isEmpty()
                ? List.of()
                : reader.among(members.stream().map(Bytes::raw).toList(), relative);
    }

    /** The rows in a range, best first. Over shards, {@code offset + count} must be within {@code rank.max-rows}. */
    public List<Row> byScore(Range range, long offset, int count) {
        requireCounts(offset, count);
        return reader.byScore(range, offset, count);
    }

    /** The rank that a score would get now. Give a value for each of the schema's inputs. */
    public long place(Number... values) {
        Merge merge = new Merge(keys, query);
        if (keys.count() > 1) {
            merge.refuseDense();
        }
        return sum(merge.numbers(
                key -> Command.of("RANK.PLACE", key).add((Object[]) values).add("TIES", merge.ties)));
    }

    /** 1 plus the number of rows before a {@link Row#position}. */
    public long placeOf(String position) {
        return sum(new Merge(keys, query).numbers(key -> Command.of("RANK.PLACE", key, "POSITION", position)));
    }

    private static long sum(long[] places) {
        return Arrays.stream(places).sum() - places.length + 1;
    }

    /** Different rows, picked at random. */
    public List<Row> sample(int count) {
        return reader instanceof KeyReader alone
                ? alone.rows(alone.command("RANK.SAMPLE", count))
                : new ShardReader(keys, query).sample(count);
    }

    /**
     * Every row, best first, fetched in slices. In an open view, a member that moves meanwhile may come twice or not
     * at all. Groups have no positions to walk by, so read those with {@link #top}.
     */
    public Stream<Row> rows() {
        Walk walk = new Walk(new Merge(keys, query));
        return StreamSupport.stream(Spliterators.spliteratorUnknownSize(walk, Spliterator.ORDERED), false);
    }

    /**
     * About {@code count} rows in no order, from {@link Scan#START} on. A member that is there throughout comes at
     * least once. A cursor belongs to one server, so a scan reads primaries, and should start again after a failover.
     */
    public Scan scan(String cursor, int count) {
        if (reader instanceof KeyReader) {
            return scan(cursor, count, false, query);
        }
        Merge merge = new Merge(keys, query);
        Scan scan = scan(cursor, count, false, merge.query);
        return new Scan(scan.cursor(), Ranks.ofEach(merge, scan.rows()));
    }

    /** As {@link #scan}, for the hidden members, whose rank is 0. */
    public Scan scanHidden(String cursor, int count) {
        return scan(cursor, count, true, query);
    }

    private Scan scan(String cursor, int count, boolean hidden, Query asked) {
        String[] parts = cursor.split(":");
        if (!cursor.matches("\\d{1,5}:\\d+") || Integer.parseInt(parts[0]) >= keys.count()) {
            throw new IllegalArgumentException("'" + cursor + "' is no cursor of this board");
        }
        int shard = Integer.parseInt(parts[0]);
        Command scan = Command.of("RANK.SCAN", keys.get(shard), parts[1], "COUNT", count);
        Reply reply = keys.ask(shard, asked.finish(scan.addIf(hidden, "HIDDEN")), false);
        String at = reply.item(0).text();
        int next = at.equals("0") ? (shard + 1) % keys.count() : shard;
        return new Scan(next + ":" + at, asked.readRows(keys.scoreNames, reply.item(1)));
    }

    private static void requireCounts(long first, long second) {
        if (first < 0 || second < 0) {
            throw new IllegalArgumentException("offsets and counts of rows cannot be negative");
        }
    }
}
