package io.rankboard.client;

import io.rankboard.client.net.Command;
import java.util.Arrays;
import java.util.List;

/**
 * Finds the row at a depth of the whole board without fetching the rows above it. Each shard has a range of its own
 * offsets in which the row may still be. A step samples one row from each range, takes their weighted median and asks
 * every shard how many rows are before it, which cuts all the ranges on one side.
 */
final class Seek {
    /**
     * Hashing makes shards alike, so sampling at the target's share of each range lands close. After this many steps
     * the middle is sampled instead, which always cuts a quarter.
     */
    private static final int GUESSES = 6;

    /** A row, and how many rows it is before the one that was sought. */
    record Found(Row row, long shortBy) {}

    private final Merge merge;
    private final long[] starts;
    private final long[] ends;

    Seek(Merge merge) {
        this.merge = merge;
        this.ends = merge.counts();
        this.starts = new long[ends.length];
    }

    /** A row at most {@code slack} rows before the one at the offset, or null if the board is shorter. */
    Found find(long offset, long slack) {
        if (offset >= Arrays.stream(ends).sum()) {
            return null;
        }
        Found nearest = null;
        for (int step = 0; ; step++) {
            long passed = Arrays.stream(starts).sum();
            long left = Math.max(1, Arrays.stream(ends).sum() - passed);
            double share = step < GUESSES ? Math.max(0, offset - slack / 2 - passed) / (double) left : 0.5;
            Row pivot = pivot(share);
            // Only writes between the steps can use up the ranges. The last pivot is then as near as can be told.
            if (pivot == null) {
                return nearest;
            }
            long[] places = merge.numbers(key -> Merge.place(key, pivot));
            long ahead = Arrays.stream(places).sum() - places.length;
            if (ahead <= offset && offset - ahead <= slack) {
                return new Found(pivot, offset - ahead);
            }
            narrow(places, homeOf(pivot), share, ahead < offset);
            nearest = new Found(pivot, 0);
        }
    }

    private Row pivot(double share) {
        List<Row> samples = merge.gather((shard, key) ->
                width(shard) == 0 ? null : Command.of("RANK.TOP", key, 1, "OFFSET", sampleAt(shard, share)));
        long total = samples.stream().mapToLong(row -> width(homeOf(row))).sum();
        long passed = 0;
        for (Row sample : samples) {
            passed += width(homeOf(sample));
            if (passed * 2 >= total) {
                return sample;
            }
        }
        return null;
    }

    /** The pivot's own shard is cut where it was sampled, so a step makes progress even if the member has moved. */
    private void narrow(long[] places, int home, double share, boolean tooHigh) {
        for (int shard = 0; shard < places.length; shard++) {
            long cut = shard == home
                    ? sampleAt(shard, share) + (tooHigh ? 1 : 0)
                    : Math.max(starts[shard], Math.min(ends[shard], places[shard] - 1));
            (tooHigh ? starts : ends)[shard] = cut;
        }
    }

    private long sampleAt(int shard, double share) {
        return starts[shard] + Math.min(width(shard) - 1, (long) (width(shard) * share));
    }

    private long width(int shard) {
        return ends[shard] - starts[shard];
    }

    private int homeOf(Row row) {
        return merge.keys.shardOf(Bytes.raw(row.member));
    }
}
