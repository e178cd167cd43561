package io.rankboard.client;

import io.rankboard.client.error.RankboardException;
import java.util.Optional;
import java.util.function.Supplier;

/** What became of one of several writes, of which some may fail while others succeed. */
public final class Result<T> {
    private final T value;
    private final RankboardException error;

    private Result(T value, RankboardException error) {
        this.value = value;
        this.error = error;
    }

    static <T> Result<T> of(Supplier<T> attempt) {
        try {
            return new Result<>(attempt.get(), null);
        } catch (RankboardException error) {
            return failed(error);
        }
    }

    static <T> Result<T> failed(RankboardException error) {
        return new Result<>(null, error);
    }

    /** Gives the value, or throws the error. */
    public T get() {
        if (error != null) {
            throw error;
        }
        return value;
    }

    public Optional<RankboardException> error() {
        return Optional.ofNullable(error);
    }

    @Override
    public String toString() {
        return String.valueOf(error != null ? error : value);
    }
}
