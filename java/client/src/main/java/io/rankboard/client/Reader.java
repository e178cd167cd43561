package io.rankboard.client;

import java.util.List;
import java.util.Optional;

/** The reads of a ranking. One key answers for itself, while shards' rows are merged and their groups added up. */
interface Reader {
    static Reader of(Keys keys, Query query) {
        if (keys.count() == 1) {
            return new KeyReader(keys, query);
        }
        return query.by == null ? new ShardReader(keys, query) : new TotalsReader(keys, query);
    }

    long count();

    long count(Range range);

    List<Row> top(long offset, int count);

    Optional<List<Row>> near(byte[] member, int above, int below, boolean fill);

    List<Row> among(List<byte[]> members, boolean relative);

    List<Row> byScore(Range range, long offset, int count);

    /** The rows of a window around a member, from a list that has at least those. */
    static Optional<List<Row>> cut(List<Row> rows, byte[] member, long above, long below, boolean fill) {
        int at = rows.stream().map(Row::rawMember).toList().indexOf(new Bytes(member));
        if (at < 0) {
            return Optional.empty();
        }
        long start = Math.max(0, at - above);
        long size = fill ? Math.min(rows.size(), above + below + 1) : at + below + 1 - start;
        return Optional.of(Merge.slice(rows, fill ? Math.min(start, rows.size() - size) : start, size));
    }
}
