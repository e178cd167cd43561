package io.rankboard.flink;

import io.rankboard.client.Definition;
import io.rankboard.client.lettuce.LettuceDriver;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Objects;
import org.apache.flink.api.connector.sink2.Sink;

/**
 * Builds a sink that feeds a board.
 *
 * <pre>{@code
 * orders.sinkTo(RankboardSink.to("redis://localhost:6379", "sellers")
 *         .exactlyOnce((Order order) -> Write.incr(order.seller, order.amount))).uid("sellers");
 * }</pre>
 */
public final class RankboardSink {
    private static final int LONGEST_NAME = 200;

    private final String url;
    private final String board;
    private int shards;
    private Definition definition;
    private String name = "flink";
    private int replicas = 1;
    private int bufferBytes = 32 << 20;
    private Duration linger = Duration.ofMillis(5);
    private boolean skipsBadEvents;

    private RankboardSink(String url, String board) {
        LettuceDriver.checkUrl(url);
        this.url = url;
        this.board = Objects.requireNonNull(board);
    }

    /** The URL is that of a server, a cluster or Sentinels, as {@link LettuceDriver#connect} takes it. */
    public static RankboardSink to(String url, String board) {
        return new RankboardSink(url, board);
    }

    public RankboardSink shards(int count) {
        require(count >= 0, "the number of shards cannot be negative");
        shards = count;
        return this;
    }

    /** Creates the board when the job starts without state. A board that is lost later is never created again. */
    public RankboardSink create(Definition options) {
        definition = options;
        return this;
    }

    /** What the sink's positions are called in the board. Each sink that feeds one board needs its own. */
    public RankboardSink name(String prefix) {
        int length = prefix.getBytes(StandardCharsets.UTF_8).length;
        require(length > 0 && length <= LONGEST_NAME, "a sink's name has 1 to " + LONGEST_NAME + " bytes");
        name = prefix;
        return this;
    }

    /** How many replicas must have a checkpoint's events. It is 1 unless set, and 0 suits a server that has none. */
    public RankboardSink confirmedBy(int count) {
        require(count >= 0, "the number of replicas cannot be negative");
        replicas = count;
        return this;
    }

    /** How many bytes of events a subtask holds before it slows its input, or with versions confirms them early. */
    public RankboardSink bufferBytes(int bytes) {
        require(bytes > 0 && bytes <= 128 << 20, "the buffer takes 1 byte to 128 MiB");
        bufferBytes = bytes;
        return this;
    }

    /** With versions, how long an event may wait for others to go with it. */
    public RankboardSink linger(Duration time) {
        require(!time.isNegative(), "the time to linger cannot be negative");
        linger = time;
        return this;
    }

    /** Logs and counts a write that the board cannot take. Otherwise such a write fails the job. */
    public RankboardSink skipBadEvents() {
        skipsBadEvents = true;
        return this;
    }

    /** Any writes. Each counts once, and shows when the checkpoint that holds it has completed. */
    public <T> Sink<T> exactlyOnce(WriteMapper<T> mapper) {
        return new CheckpointSink<>(settings(), Objects.requireNonNull(mapper));
    }

    /** Sets and removals with a {@code version}. They are sent at once, and the board drops those that come again. */
    public <T> Sink<T> withVersions(WriteMapper<T> mapper) {
        return new VersionSink<>(settings(), Objects.requireNonNull(mapper));
    }

    private Settings settings() {
        return new Settings(url, board, shards, definition, name, replicas, bufferBytes, linger, skipsBadEvents);
    }

    private static void require(boolean holds, String otherwise) {
        if (!holds) {
            throw new IllegalArgumentException(otherwise);
        }
    }
}
