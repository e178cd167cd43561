package io.rankboard.spring;

import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** The boards' meters. All exist from the start, so that an alert sees the first failure as a rise. */
record Meters(Leaderboards boards) implements MeterBinder {
    private static final Map<String, List<String>> RESULTS = Map.of(
            "reads", List.of("live", "cache", "last_good", "fallback", "unavailable", "error"),
            "writes", List.of("done", "unreachable", "uncertain", "error"));

    @Override
    public void bindTo(MeterRegistry registry) {
        boards.all().forEach(board -> bind(board, registry));
        Gauge.builder("rankboard.cache.rows", boards.cache, AnswerCache::rows)
                .description("Rows in the cache")
                .register(registry);
        Map.of("reads", boards.readers, "writes", boards.writers)
                .forEach((kind, workers) -> Gauge.builder("rankboard.queued", workers, Workers::queued)
                        .description("Requests that wait for a thread")
                        .tag("kind", kind)
                        .register(registry));
    }

    private static void bind(Leaderboard board, MeterRegistry registry) {
        Map<String, Map<String, Timer>> timers = new HashMap<>();
        RESULTS.forEach((kind, results) -> {
            timers.put(kind, new HashMap<>());
            for (String result : results) {
                Timer.Builder timer = Timer.builder("rankboard." + kind)
                        .description("The time that callers spent in " + kind)
                        .tags("board", board.name(), "result", result);
                timers.get(kind).put(result, timer.register(registry));
            }
        });
        board.monitor.add((kind, result, nanos) -> timers.get(kind).get(result).record(nanos, TimeUnit.NANOSECONDS));
        Gauge.builder("rankboard.up", board.monitor, monitor -> monitor.isUp() ? 1 : 0)
                .description("Whether the board served the latest request to it")
                .tag("board", board.name())
                .register(registry);
    }
}
