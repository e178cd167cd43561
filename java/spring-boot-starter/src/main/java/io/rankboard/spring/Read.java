package io.rankboard.spring;

import io.rankboard.client.error.RankboardException;
import java.time.Instant;
import java.util.Locale;
import java.util.function.Supplier;

/**
 * A read that has not run yet. Each method runs it, and gives the last good answer if the board gives none in time.
 * They differ in what happens if there is no such answer either. A mistake in the read itself is always thrown.
 */
public final class Read<T> {
    private final Supplier<Answer<T>> attempt;
    private final Monitor monitor;

    Read(Supplier<Answer<T>> attempt, Monitor monitor) {
        this.attempt = attempt;
        this.monitor = monitor;
    }

    /** The fallback runs on the caller's thread, and its answer is dated now. */
    public Answer<T> orElse(Supplier<? extends T> fallback) {
        return run(() -> new Answer<>(fallback.get(), Answer.Origin.FALLBACK, Instant.now()));
    }

    /** For a fallback whose data is from a known time, such as last night's report. */
    public Answer<T> orElse(Supplier<? extends T> fallback, Instant asOf) {
        return run(() -> new Answer<>(fallback.get(), Answer.Origin.FALLBACK, asOf));
    }

    /** Throws the {@code RankboardException} that says why the board gave no answer. */
    public Answer<T> orThrow() {
        return run(null);
    }

    private Answer<T> run(Supplier<Answer<T>> fallback) {
        long started = System.nanoTime();
        String result = "error";
        try {
            Answer<T> answer;
            try {
                answer = attempt.get();
            } catch (RankboardException error) {
                if (!Monitor.isTrouble(error)) {
                    throw error;
                } else if (fallback == null) {
                    result = "unavailable";
                    throw error;
                }
                answer = fallback.get();
            }
            result = answer.origin().name().toLowerCase(Locale.ROOT);
            return answer;
        } finally {
            monitor.time("reads", result, started);
        }
    }
}
