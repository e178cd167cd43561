package io.rankboard.client;

import io.rankboard.client.error.RefusedException;
import io.rankboard.client.net.Command;
import io.rankboard.client.net.Reply;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;

/** Walks a whole ranking in slices. */
final class Walk implements Iterator<Row> {
    /** Rows fetched in a round, over all shards: about a millisecond of a server's time. */
    private static final int SLICE = 1_000;

    private static final int SMALLEST_FETCH = 16;

    private static final class Cursor {
        /** Fetched, but another shard may still have rows before them. */
        final Deque<Row> held = new ArrayDeque<>();

        String last;
        boolean ended;
    }

    private final Merge merge;
    private final Numbering numbering;
    private final List<Cursor> cursors;
    private int fetch;
    private Iterator<Row> ready = Collections.emptyIterator();

    Walk(Merge merge) {
        this.merge = merge;
        this.numbering = new Numbering(merge.ties);
        this.cursors = merge.keys.all.stream().map(key -> new Cursor()).toList();
        this.fetch = Math.max(SMALLEST_FETCH, SLICE / cursors.size());
    }

    @Override
    public boolean hasNext() {
        while (!ready.hasNext() && cursors.stream().anyMatch(cursor -> !cursor.ended)) {
            try {
                fetch();
            } catch (RefusedException error) {
                if (fetch == 1 || !error.getMessage().contains("rank.max-rows")) {
                    throw error;
                }
                fetch /= 2;
                continue;
            }
            ready = release().iterator();
        }
        return ready.hasNext();
    }

    @Override
    public Row next() {
        if (!hasNext()) {
            throw new NoSuchElementException();
        }
        return ready.next();
    }

    private void fetch() {
        Map<Integer, List<Reply>> replies = merge.round((shard, key) -> {
            Cursor cursor = cursors.get(shard);
            Command top = Command.of("RANK.TOP", key, fetch).addIf(cursor.last != null, "AFTER", cursor.last);
            return cursor.ended || cursor.held.size() >= fetch ? List.of() : List.of(merge.query.finish(top));
        });
        replies.forEach((shard, own) -> {
            List<Row> rows = merge.readRows(shard, own.get(0));
            Cursor cursor = cursors.get(shard);
            cursor.ended = rows.size() < fetch;
            cursor.last = rows.isEmpty() ? cursor.last : rows.get(rows.size() - 1).position;
            cursor.held.addAll(rows);
        });
    }

    /** The rows that no shard can still put one before. */
    private List<Row> release() {
        String horizon = cursors.stream()
                .filter(cursor -> !cursor.ended)
                .map(cursor -> cursor.last)
                .min(String::compareTo)
                .orElse(null);
        List<Row> rows = new ArrayList<>();
        for (Cursor cursor : cursors) {
            while (!cursor.held.isEmpty()
                    && (horizon == null || cursor.held.peek().position.compareTo(horizon) <= 0)) {
                rows.add(cursor.held.poll());
            }
        }
        rows.sort(Row.BEST_FIRST);
        return Ranks.finish(merge, numbering.assign(rows), true);
    }
}
