package io.rankboard.client;

import io.rankboard.client.net.Command;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;

/** Reads the members of a sharded board. */
record ShardReader(Keys keys, Query query) implements Reader {
    /** Up to this offset, fetching from the top is cheaper than searching for the page's start. */
    private static final int SHALLOW = 64;
    /** Larger pages fetch no spare rows, so as to stay within the server's {@code rank.max-rows}. */
    private static final int SMALL_PAGE = 1_000;

    @Override
    public long count() {
        return Arrays.stream(merge().counts()).sum();
    }

    @Override
    public long count(Range range) {
        return Arrays.stream(
                        merge().numbers(key -> Command.of("RANK.COUNT", key).add(range.words())))
                .sum();
    }

    @Override
    public List<Row> top(long offset, int count) {
        Merge merge = merge();
        int spare = count <= SMALL_PAGE ? SHALLOW : 0;
        if (offset <= spare || count == 0 || merge.ties == Ties.DENSE) {
            return Ranks.finish(
                    merge, Merge.slice(merge.top(count == 0 ? 0 : end(offset, count)), offset, count), true);
        }
        Seek.Found start = new Seek(merge).find(offset, spare);
        if (start == null) {
            return List.of();
        }
        List<Row> rows = Window.around(merge, start.row(), 0, start.shortBy() + count - 1);
        return Ranks.finish(merge, Merge.slice(rows, start.shortBy(), count), true);
    }

    @Override
    public Optional<List<Row>> near(byte[] member, int above, int below, boolean fill) {
        Merge merge = merge();
        Row anchor = Window.locate(merge, member);
        if (anchor == null) {
            return Optional.empty();
        }
        long both = (long) above + below;
        List<Row> rows = Window.around(merge, anchor, fill ? both : above, fill ? both : below);
        return Reader.cut(rows, member, above, below, fill).map(window -> Ranks.finish(merge, window, true));
    }

    @Override
    public List<Row> among(List<byte[]> members, boolean relative) {
        Merge merge = merge();
        List<Row> rows = merge.among(members);
        return relative
                ? Ranks.finish(merge, new Numbering(merge.ties).assign(rows), false)
                : Ranks.ofEach(merge, rows);
    }

    @Override
    public List<Row> byScore(Range range, long offset, int count) {
        Merge merge = merge();
        List<Row> rows = merge.gather((shard, key) ->
                Command.of("RANK.BYSCORE", key).add(range.words()).add("LIMIT", 0, end(offset, count)));
        return Ranks.ofRun(merge, Merge.slice(rows, offset, count));
    }

    List<Row> beside(String side, String position, int count) {
        Merge merge = merge();
        List<Row> rows = merge.gather((shard, key) -> Command.of("RANK.TOP", key, count, side, position));
        return Ranks.ofRun(merge, side.equals("BEFORE") ? Merge.last(rows, count) : Merge.slice(rows, 0, count));
    }

    List<Row> sample(int count) {
        // This has a server refuse too large a count before we spend time on it.
        Command probe = Command.of("RANK.BYSCORE", keys.get(0), "+inf", "+inf", "LIMIT", 0, count);
        keys.ask(0, probe, query.fromReplicas).check();
        Merge merge = merge();
        long[] left = merge.counts();
        int[] shares = new int[left.length];
        long everyone = Arrays.stream(left).sum();
        for (int drawn = 0; drawn < Math.min(count, everyone); drawn++) {
            long pick = ThreadLocalRandom.current().nextLong(everyone - drawn);
            int shard = 0;
            while (pick >= left[shard]) {
                pick -= left[shard++];
            }
            left[shard]--;
            shares[shard]++;
        }
        List<Row> rows =
                merge.gather((shard, key) -> shares[shard] == 0 ? null : Command.of("RANK.SAMPLE", key, shares[shard]));
        Collections.shuffle(rows);
        return Ranks.ofEach(merge, rows);
    }

    private static long end(long offset, int count) {
        return Math.min(offset, Long.MAX_VALUE - count) + count;
    }

    private Merge merge() {
        return new Merge(keys, query);
    }
}
