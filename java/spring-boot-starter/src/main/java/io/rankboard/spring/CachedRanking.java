package io.rankboard.spring;

import io.rankboard.client.Bytes;
import io.rankboard.client.Page;
import io.rankboard.client.Query;
import io.rankboard.client.Range;
import io.rankboard.client.Ranking;
import io.rankboard.client.Row;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** The reads of {@link Ranking}, through the cache and under the timeout. The lists are immutable. */
public sealed class CachedRanking permits Leaderboard {
    final Opener opener;
    final Monitor monitor;
    final AnswerCache cache;
    private final Query query;

    CachedRanking(Opener opener, Monitor monitor, AnswerCache cache, Query query) {
        this.opener = opener;
        this.monitor = monitor;
        this.cache = cache;
        this.query = query;
    }

    public Read<Long> count() {
        return cached(Ranking::count, "count");
    }

    public Read<Long> count(Range range) {
        return cached(ranking -> ranking.count(range), "count", range);
    }

    public Read<List<Row>> top(int count) {
        return top(0, count);
    }

    public Read<List<Row>> top(long offset, int count) {
        return rows(ranking -> ranking.top(offset, count), "top", offset, count);
    }

    /** The page of this number, from 1. */
    public Read<Page> page(long page, int size) {
        return cached(ranking -> frozen(ranking.page(page, size)), "page", page, size);
    }

    /** The page that a member is on. */
    public Read<Optional<Page>> pageOf(CharSequence member, int size) {
        Bytes name = Bytes.of(member);
        return cached(ranking -> ranking.pageOf(name, size).map(CachedRanking::frozen), "pageOf", name, size);
    }

    /** The rows after a {@link Row#position}. */
    public Read<List<Row>> after(String position, int count) {
        return rows(ranking -> ranking.after(position, count), "after", position, count);
    }

    public Read<List<Row>> before(String position, int count) {
        return rows(ranking -> ranking.before(position, count), "before", position, count);
    }

    public Read<Optional<Row>> get(CharSequence member) {
        Bytes name = Bytes.of(member);
        return cached(ranking -> ranking.get(name), "get", name);
    }

    /** A member with its neighbours. It is empty if the member is absent. */
    public Read<Optional<List<Row>>> near(CharSequence member, int above, int below) {
        Bytes name = Bytes.of(member);
        return cached(ranking -> ranking.near(name, above, below).map(List::copyOf), "near", name, above, below);
    }

    /** The rows of those members that are present, best first. */
    public Read<List<Row>> among(Collection<? extends CharSequence> members) {
        List<Bytes> names = members.stream().map(Bytes::of).toList();
        return rows(ranking -> ranking.among(names), "among", names);
    }

    public Read<List<Row>> byScore(Range range, long offset, int count) {
        return rows(ranking -> ranking.byScore(range, offset, count), "byScore", range, offset, count);
    }

    /**
     * Any other read, or several as one. It runs on another thread, and its result is shared, so do not change that.
     *
     * @param key stands for the function and all its arguments, by {@code equals}
     */
    public <T> Read<T> read(Object key, Function<Ranking, T> read) {
        return cached(read, "read", key);
    }

    private Read<List<Row>> rows(Function<Ranking, List<Row>> read, Object... words) {
        return cached(read.andThen(List::copyOf), words);
    }

    private <T> Read<T> cached(Function<Ranking, T> read, Object... words) {
        List<Object> key = new ArrayList<>(List.of(opener, query));
        key.addAll(List.of(words));
        return new Read<>(() -> cache.get(key, () -> read.apply(ranking()), monitor), monitor);
    }

    private Ranking ranking() {
        return opener.await(Workers.deadline(Clients.PATIENCE)).reads().ranking(query);
    }

    private static Page frozen(Page page) {
        return new Page(page.total(), page.page(), page.pages(), List.copyOf(page.rows()));
    }
}
