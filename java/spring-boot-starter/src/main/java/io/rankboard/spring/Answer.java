package io.rankboard.spring;

import java.time.Instant;
import java.util.function.Function;

/**
 * What a read gave.
 *
 * @param delayed whether it stands in for an answer that the board did not give in time
 * @param asOf when the board was asked for it, or the fallback's own time
 */
public record Answer<T>(T value, boolean delayed, Origin origin, Instant asOf) {
    /** Where an answer came from. */
    public enum Origin {
        /** The board, just now. */
        LIVE,
        /** The cache, within its {@code ttl}. */
        CACHE,
        /** An older answer to the same read. */
        LAST_GOOD,
        /** The application's own. */
        FALLBACK
    }

    Answer(T value, Origin origin, Instant asOf) {
        this(value, origin == Origin.LAST_GOOD || origin == Origin.FALLBACK, origin, asOf);
    }

    /** Another form of the value, with the same marks. */
    public <U> Answer<U> map(Function<? super T, ? extends U> change) {
        return new Answer<>(change.apply(value), delayed, origin, asOf);
    }
}
