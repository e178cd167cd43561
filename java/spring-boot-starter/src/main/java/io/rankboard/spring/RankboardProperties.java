package io.rankboard.spring;

import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.Assert;

/**
 * The settings under {@code rankboard}.
 *
 * @param boards The application's boards.
 * @param create Whether a board that does not exist at the first contact is created.
 * @param startupTimeout How long start-up waits for a silent server before it goes on without the boards.
 */
@ConfigurationProperties("rankboard")
public record RankboardProperties(
        @DefaultValue List<BoardProperties> boards,
        @DefaultValue("true") boolean create,
        @DefaultValue("5s") Duration startupTimeout,
        @DefaultValue Reads reads,
        @DefaultValue Cache cache,
        @DefaultValue Writes writes) {
    private static final Duration LONGEST = Duration.ofDays(365);

    public RankboardProperties {
        requireTime("startup-timeout", startupTimeout, 2);
        Set<String> names = new HashSet<>();
        for (BoardProperties board : boards) {
            Assert.isTrue(names.add(board.name()), "the board '" + board.name() + "' is declared twice");
        }
    }

    /**
     * How boards are read.
     *
     * @param timeout How long a caller waits before it gets the last good answer or the fallback.
     * @param replicas Whether reads go to replicas, which may be behind.
     * @param threads How many reads may be under way.
     * @param queue How many more may wait for a thread.
     */
    public record Reads(
            @DefaultValue("200ms") Duration timeout,
            @DefaultValue("false") boolean replicas,
            @DefaultValue("16") int threads,
            @DefaultValue("1000") int queue) {
        public Reads {
            requireLimits(timeout, threads, queue);
        }
    }

    /**
     * The answers that are kept.
     *
     * @param ttl How long an answer is given again without asking the server.
     * @param keep How long an answer may stand in during an outage.
     * @param maxRows How many rows are kept for all boards together.
     */
    public record Cache(
            @DefaultValue("1s") Duration ttl,
            @DefaultValue("24h") Duration keep,
            @DefaultValue("100000") long maxRows) {
        public Cache {
            requireTime("ttl", ttl, 0);
            requireTime("keep", keep, ttl.toMillis());
            Assert.isTrue(maxRows >= 0, "max-rows cannot be negative");
        }
    }

    /**
     * How boards are written.
     *
     * @param timeout How long a caller waits at most, retries included.
     * @param threads How many writes may be under way.
     * @param queue How many more may wait for a thread.
     */
    public record Writes(
            @DefaultValue("2s") Duration timeout,
            @DefaultValue("16") int threads,
            @DefaultValue("1000") int queue) {
        public Writes {
            requireLimits(timeout, threads, queue);
        }
    }

    private static void requireLimits(Duration timeout, int threads, int queue) {
        requireTime("timeout", timeout, 2);
        Assert.isTrue(threads > 0 && queue > 0, "threads and queue must be 1 or more");
    }

    private static void requireTime(String key, Duration time, long leastMillis) {
        Assert.isTrue(
                time.compareTo(Duration.ofMillis(leastMillis)) >= 0 && time.compareTo(LONGEST) <= 0,
                key + " must be from " + leastMillis + "ms to " + LONGEST.toDays() + "d");
    }
}
