package io.rankboard.client;

import io.rankboard.client.net.Reply;
import java.util.List;
import java.util.function.Function;

/**
 * The reply to a write. A removal has only a status.
 *
 * @param shardRank the rank in the member's own shard, which is its rank if the board has one key; 0 if it has none
 * @param shardPrevious the same, before the write
 * @param score the score afterwards, or null if the member has none
 * @param added what each field gained if the write was capped, or else null
 * @param missed the frozen periods that it came too late for
 */
public record Outcome(
        Status status, long shardRank, long shardPrevious, Score score, Score added, List<String> missed) {
    static Outcome read(Keys keys, Reply reply) {
        if (!reply.isList()) {
            return new Outcome(status(reply), 0, 0, null, null, List.of());
        }
        Function<String, Reply> entry = reply.entries();
        return new Outcome(
                Words.keyword(Status.class, entry.apply("status")),
                entry.apply("rank").number(),
                entry.apply("previous").number(),
                Score.read(keys.scoreNames, entry.apply("score")),
                Score.read(keys.inputNames, entry.apply("added")),
                entry.apply("missed").list(Reply::text));
    }

    static Status status(Reply reply) {
        if (reply.isList()) {
            return Words.keyword(Status.class, reply.map().get("status"));
        }
        return reply.number() == 0 ? Status.SKIPPED : Status.APPLIED;
    }
}
