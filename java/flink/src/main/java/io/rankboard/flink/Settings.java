package io.rankboard.flink;

import io.rankboard.client.Definition;
import java.io.Serializable;
import java.time.Duration;

/** What {@link RankboardSink} was told. */
record Settings(
        String url,
        String board,
        int shards,
        Definition definition,
        String name,
        int replicas,
        int bufferBytes,
        Duration linger,
        boolean skipsBadEvents)
        implements Serializable {

    /** The URL may hold a password. */
    @Override
    public String toString() {
        return name + " to " + board;
    }
}
