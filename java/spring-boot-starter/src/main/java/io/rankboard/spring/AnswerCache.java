package io.rankboard.spring;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.rankboard.client.Page;
import io.rankboard.client.Row;
import io.rankboard.client.error.RankboardException;
import io.rankboard.client.error.UnreachableException;
import io.rankboard.spring.Answer.Origin;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/** The last good answer to each read. A failed load must leave it in place, so loads are tracked beside the cache. */
final class AnswerCache {
    private record Entry(Object value, Instant asOf, long freshUntil) {
        boolean isFresh() {
            return System.nanoTime() - freshUntil < 0;
        }

        @SuppressWarnings("unchecked") // A key stands for one read, and so for one type.
        <T> Answer<T> answer(Origin origin) {
            return new Answer<>((T) value, origin, asOf);
        }
    }

    private record Load(CompletableFuture<Entry> entry, long due) {}

    private final Workers workers;
    private final Duration timeout;
    private final Duration ttl;
    private final Cache<List<?>, Entry> entries;
    /** It is bounded by the workers' threads and queue. */
    private final Map<List<?>, Load> loads = new ConcurrentHashMap<>();

    AnswerCache(Workers workers, Duration timeout, RankboardProperties.Cache settings) {
        this.workers = workers;
        this.timeout = timeout;
        this.ttl = settings.ttl();
        this.entries = Caffeine.newBuilder()
                .executor(Runnable::run)
                .expireAfterWrite(settings.keep())
                .maximumWeight(settings.maxRows())
                .weigher(AnswerCache::weigh)
                .build();
    }

    /** The members that a read names take memory as its rows do. */
    private static int weigh(List<?> key, Entry entry) {
        return key.stream().mapToInt(AnswerCache::rows).reduce(Math.max(1, rows(entry.value)), Math::max);
    }

    private static int rows(Object value) {
        if (value instanceof Optional<?> optional) {
            return rows(optional.orElse(null));
        } else if (value instanceof Page page) {
            return rows(page.rows());
        } else if (value instanceof Row row) {
            return 1
                    + (row.rawMember().toByteArray().length
                                    + row.meta()
                                            .map(meta -> meta.toByteArray().length)
                                            .orElse(0))
                            / 1024;
        } else if (value instanceof Map<?, ?> map) {
            return map.size();
        }
        return value instanceof Collection<?> all
                ? all.stream().mapToInt(AnswerCache::rows).sum()
                : 1;
    }

    long rows() {
        return entries.policy().eviction().orElseThrow().weightedSize().orElseThrow();
    }

    <T> Answer<T> get(List<?> key, Supplier<T> read, Monitor monitor) {
        Entry good = entries.getIfPresent(key);
        if (good != null && good.isFresh()) {
            return good.answer(Origin.CACHE);
        }
        Load own = new Load(new CompletableFuture<>(), Workers.deadline(timeout));
        Load running = loads.putIfAbsent(key, own);
        if (running == null) {
            start(key, own, read, monitor);
        } else if (good != null && System.nanoTime() - running.due > 0) {
            // Another caller has sat out the timeout already.
            return good.answer(Origin.LAST_GOOD);
        }
        try {
            return Workers.await((running == null ? own : running).entry, own.due, () -> late(monitor))
                    .answer(Origin.LIVE);
        } catch (RankboardException error) {
            if (good == null || !Monitor.isTrouble(error)) {
                throw error;
            }
            return good.answer(Origin.LAST_GOOD);
        }
    }

    private RuntimeException late(Monitor monitor) {
        RuntimeException late = new UnreachableException("a read got no answer in " + timeout.toMillis() + " ms");
        workers.setTroubled(true);
        monitor.failed(late);
        return late;
    }

    /** A load outlives its caller's patience, so that a slow answer still serves the next caller. */
    private void start(List<?> key, Load load, Supplier<?> read, Monitor monitor) {
        Supplier<Entry> work = () -> {
            // The load before may have ended just after the caller looked.
            Entry entry = entries.getIfPresent(key);
            if (entry == null || !entry.isFresh()) {
                Instant asOf = Instant.now();
                entry = new Entry(read.get(), asOf, Workers.deadline(ttl));
                entries.put(key, entry);
                workers.setTroubled(false);
                monitor.worked();
            }
            return entry;
        };
        workers.submit(load.due, work).result.whenComplete((entry, failure) -> {
            Throwable error = failure instanceof CompletionException ? failure.getCause() : failure;
            if (Monitor.isTrouble(error)) {
                monitor.failed((RankboardException) error);
            } else if (error != null) {
                // What the board now refuses, such as a dropped view, must not come back in an outage.
                entries.invalidate(key);
            }
            loads.remove(key);
            if (error == null) {
                load.entry.complete(entry);
            } else {
                load.entry.completeExceptionally(error);
            }
        });
    }
}
