package io.rankboard.client;

import io.rankboard.client.net.Reply;
import java.util.function.Function;

/**
 * A board's size over all its shards, and its first shard's schema.
 *
 * @param memory bytes of the servers' memory
 * @param rebuilding whether any shard is still changing over to new weights or totals
 */
public record Info(long members, long memory, boolean rebuilding, Schema schema) {
    static Info read(Reply reply) {
        Function<String, Reply> entry = reply.entries();
        return new Info(
                entry.apply("members").number(),
                entry.apply("memory").number(),
                entry.apply("rebuilding").number() != 0,
                Schema.read(reply));
    }

    Info plus(Info other) {
        return new Info(members + other.members, memory + other.memory, rebuilding || other.rebuilding, schema);
    }
}
