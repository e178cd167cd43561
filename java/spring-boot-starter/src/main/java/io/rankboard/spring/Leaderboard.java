package io.rankboard.spring;

import io.rankboard.client.Board;
import io.rankboard.client.Outcome;
import io.rankboard.client.Query;
import io.rankboard.client.Result;
import io.rankboard.client.Write;
import io.rankboard.client.error.RankboardException;
import io.rankboard.client.error.UnreachableException;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * A declared board, whose own reads are of the default view. Threads may share it.
 *
 * <p>A write that throws {@code UnreachableException} was not applied. After {@code UncertainException} it may have
 * been, and sending the same {@link Write} again still counts once.
 */
public final class Leaderboard extends CachedRanking {
    private final String name;
    private final Workers writers;
    private final RankboardProperties settings;

    Leaderboard(
            String name,
            Opener opener,
            Monitor monitor,
            AnswerCache cache,
            Workers writers,
            RankboardProperties settings) {
        super(opener, monitor, cache, routed(Query.of(), settings));
        this.name = name;
        this.writers = writers;
        this.settings = settings;
    }

    private static Query routed(Query query, RankboardProperties settings) {
        return settings.reads().replicas() ? query.fromReplicas() : query;
    }

    public String name() {
        return name;
    }

    /** Another view or group to read, or the same with extras. This sends nothing. */
    public CachedRanking ranking(Query query) {
        return new CachedRanking(opener, monitor, cache, routed(query, settings));
    }

    /** Adds to a member's fields, once, even if the command has to be sent again. */
    public Outcome incr(CharSequence member, Number... values) {
        return write(Write.incr(member, values));
    }

    public Outcome write(Write write) {
        return call(board -> board.write(write));
    }

    /** Pipelines the writes. Each has its own result, unless an exception tells the fate of them all. */
    public List<Result<Outcome>> writeAll(List<Write> writes) {
        List<Write> own = List.copyOf(writes);
        return run(board -> board.writeAll(own), Leaderboard::worst);
    }

    /** Does anything else with the client's board, on another thread, under the time limit for writes and uncached. */
    public <T> T call(Function<Board, T> work) {
        return run(work, value -> Optional.empty());
    }

    private static Optional<RankboardException> worst(List<Result<Outcome>> results) {
        return results.stream()
                .flatMap(result -> result.error().stream())
                .reduce((first, next) -> Monitor.isTrouble(first) ? first : next);
    }

    private <T> T run(Function<Board, T> work, Function<T, Optional<RankboardException>> failure) {
        long started = System.nanoTime();
        long deadline = Workers.deadline(settings.writes().timeout());
        try {
            Board board = opened(deadline);
            T value = writers.run(deadline, () -> work.apply(board));
            report(failure.apply(value).orElse(null), started);
            return value;
        } catch (RuntimeException error) {
            report(error, started);
            throw error;
        }
    }

    /** Waiting for the board takes a worker too, which bounds how many callers can be held up by it. */
    private Board opened(long deadline) {
        if (!opener.isOpen()) {
            Workers.await(
                    writers.submit(deadline, () -> opener.await(deadline)).result,
                    deadline,
                    () -> new UnreachableException("the board is not open yet"));
        }
        return opener.await(deadline).writes();
    }

    private void report(RuntimeException error, long started) {
        boolean outage = error instanceof RankboardException known && known.isOutage();
        writers.setTroubled(outage);
        if (error == null) {
            monitor.worked();
        } else if (Monitor.isTrouble(error)) {
            monitor.failed(error);
        }
        String failed = !outage ? "error" : error instanceof UnreachableException ? "unreachable" : "uncertain";
        monitor.time("writes", error == null ? "done" : failed, started);
    }
}
