package io.rankboard.client.net;

import java.time.Duration;
import java.util.List;
import java.util.function.Predicate;

/**
 * Commands for one key's node. The reply to a read is the list of its commands' replies.
 *
 * @param repeatableFor for how long it may be sent again after a lost reply
 * @param isRepeat null for a read; for a write, it tells a reply that an earlier attempt may have caused
 */
public record Call(
        String key,
        List<Command> commands,
        boolean atomic,
        boolean onReplica,
        Duration repeatableFor,
        Predicate<Reply> isRepeat) {
    public static final Duration FOR_EVER = Duration.ofNanos(Long.MAX_VALUE);

    public static Call read(String key, Command... commands) {
        return read(key, List.of(commands), false, false);
    }

    public static Call read(String key, List<Command> commands, boolean atomic, boolean onReplica) {
        return new Call(key, commands, atomic, onReplica, FOR_EVER, null);
    }

    public static Call write(String key, Command command, Duration repeatableFor, Predicate<Reply> isRepeat) {
        return new Call(key, List.of(command), false, false, repeatableFor, isRepeat);
    }

    boolean writes() {
        return isRepeat != null;
    }
}
