package io.rankboard.client;

import io.rankboard.client.net.Command;
import io.rankboard.client.net.Reply;
import java.time.Instant;
import java.util.function.Function;
import java.util.regex.Pattern;

/**
 * One ranking of a board, summed over its shards.
 *
 * @param total the members that it held before a {@code TOP} cut
 * @param from when its period began, or null
 * @param to when its period ends or its last shard's snapshot was taken, or null
 * @param shards how many shards list it; a named snapshot that some lack is unfinished
 * @param revision 0 until a correction changes its frozen rows, and higher after each one
 */
public record View(
        String name, boolean frozen, long members, long total, Instant from, Instant to, int shards, long revision) {
    private static final Pattern RELATIVE =
            Pattern.compile("(all:)?(hour|day|week|month|year)(:0|:-.*)?", Pattern.CASE_INSENSITIVE);

    /** Whether a name's meaning depends on the clock. */
    static boolean isRelative(String name) {
        return name != null && RELATIVE.matcher(name).matches();
    }

    static Command describe(String key, String name) {
        return Command.of("RANK.VIEWS", key, "VIEW", name);
    }

    static View described(Reply reply) {
        return read(reply.item(0));
    }

    static View read(Reply reply) {
        Function<String, Reply> entry = reply.entries();
        return new View(
                entry.apply("name").text(),
                entry.apply("state").text().equals("frozen"),
                entry.apply("members").number(),
                entry.apply("total").number(),
                Words.time(entry.apply("from")),
                Words.time(entry.apply("to")),
                1,
                entry.apply("revision").number());
    }

    View plus(View other) {
        return new View(
                name,
                frozen && other.frozen,
                members + other.members,
                total + other.total,
                from,
                to == null || other.to != null && other.to.isAfter(to) ? other.to : to,
                shards + other.shards,
                revision + other.revision);
    }
}
