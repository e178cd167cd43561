package io.rankboard.client;

import io.rankboard.client.error.RefusedException;
import io.rankboard.client.net.Reply;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;

/**
 * The reply to a {@code RANK.FEED}.
 *
 * @param others the events that were not simply applied, by their index in the command
 */
record FeedReply(boolean applied, boolean resent, String position, Map<Integer, Result<Fed>> others) {
    /** This many events keep one command under a millisecond. */
    static final int EVENTS = 200;

    static FeedReply read(Reply reply) {
        Function<String, Reply> entry = reply.entries();
        Map<Integer, Result<Fed>> others = new HashMap<>();
        for (Reply other : entry.apply("others").items()) {
            Function<String, Reply> event = other.entries();
            others.put((int) event.apply("index").number(), Result.of(() -> {
                if (!event.apply("error").isNil()) {
                    throw new RefusedException(event.apply("error").text());
                }
                return new Fed(
                        Words.keyword(Status.class, event.apply("status")),
                        event.apply("missed").list(Reply::text));
            }));
        }
        return new FeedReply(
                entry.apply("status").text().equals("applied"),
                reply.wasResent(),
                entry.apply("position").text(),
                others);
    }

    static boolean isRepeat(Reply reply) {
        FeedReply feed = read(reply);
        return !feed.applied
                || feed.others.values().stream()
                        .anyMatch(fed ->
                                fed.error().isEmpty() && fed.get().status().isRepeat());
    }
}
