package io.rankboard.client;

import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Reads the ranking of a sharded board's groups, which it works out whole each time. */
record TotalsReader(Keys keys, Query query) implements Reader {
    @Override
    public long count() {
        return Totals.of(keys, query).size();
    }

    @Override
    public long count(Range range) {
        return byScore(range, 0, Integer.MAX_VALUE).size();
    }

    @Override
    public List<Row> top(long offset, int count) {
        return Merge.slice(Totals.of(keys, query), offset, count);
    }

    @Override
    public Optional<List<Row>> near(byte[] member, int above, int below, boolean fill) {
        return Reader.cut(Totals.of(keys, query), member, above, below, fill);
    }

    @Override
    public List<Row> among(List<byte[]> members, boolean relative) {
        Set<Bytes> wanted = members.stream().map(Bytes::new).collect(Collectors.toSet());
        List<Row> rows = Totals.of(keys, query);
        rows.removeIf(row -> !wanted.contains(row.member));
        // Groups that tie have one rank already.
        long previous = 0;
        for (int i = 0; relative && i < rows.size(); i++) {
            Row row = rows.get(i);
            boolean tied = row.rank == previous;
            previous = row.rank;
            row.rank = tied ? rows.get(i - 1).rank : i + 1;
        }
        return rows;
    }

    @Override
    public List<Row> byScore(Range range, long offset, int count) {
        return Merge.slice(Totals.of(keys, query).stream().filter(range::admits).toList(), offset, count);
    }
}
