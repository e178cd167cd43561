package io.rankboard.client;

import io.rankboard.client.error.RankboardException;
import io.rankboard.client.error.RefusedException;
import io.rankboard.client.error.ShardMismatchException;
import io.rankboard.client.net.Call;
import io.rankboard.client.net.Command;
import io.rankboard.client.net.Network;
import io.rankboard.client.net.Reply;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;

/**
 * Opens and creates a board's keys, and refuses a wrong shard count. The count is stored nowhere but in which keys
 * exist. Shard 0 is created last, so an interrupted creation can be told from a board that has lost a shard.
 */
final class Layout {
    private static final int MAX_SHARDS = 16_384;
    /** How far past the last shard to look, so that a lost shard does not pass for the end. */
    private static final int LOOK_AHEAD = 16;

    private static final String BOARD_TYPE = "rankboard";

    private final Network network;
    private final String name;
    private final int shards;
    private final List<String> keys;

    Layout(Network network, String name, int shards) {
        if (shards < 0 || shards > MAX_SHARDS) {
            throw new IllegalArgumentException("a board has 1 to " + MAX_SHARDS + " shards, or 0 if it is one key");
        }
        if (shards > 1) {
            Rankboard.requireOwnConnections(network, "a sharded board");
        }
        this.network = network;
        this.name = name;
        this.shards = shards;
        this.keys = shards == 0 ? List.of(name) : numbered(0, shards);
    }

    private List<String> numbered(int from, int to) {
        return IntStream.range(from, to).mapToObj(shard -> name + ":" + shard).toList();
    }

    Keys open() {
        List<Info> found = survey();
        if (found.contains(null)) {
            throw Keys.missing(name, found.stream().allMatch(Objects::isNull) ? name : keys.get(found.indexOf(null)));
        }
        Schema first = found.get(0).schema();
        for (int shard = 1; shard < found.size(); shard++) {
            if (!first.mergesWith(found.get(shard).schema())) {
                throw new ShardMismatchException("the shard '" + keys.get(shard) + "' differs from '" + keys.get(0)
                        + "' in fields, weights, ties or calendar");
            }
        }
        return new Keys(network, name, keys, first, null);
    }

    Keys create(Definition definition) {
        List<Info> found = survey();
        if (found.contains(null) && isInUse(found)) {
            // Another process may have been creating it while we looked.
            found = survey();
            if (found.contains(null)) {
                throw Keys.missing(name, keys.get(found.indexOf(null)));
            }
        }
        List<Call> calls = new ArrayList<>();
        for (String key : keys) {
            Command create =
                    Command.of("RANK.CREATE", key).add(definition.words().toArray());
            calls.add(Call.write(key, create.add("IFNOTEXISTS"), Call.FOR_EVER, reply -> true));
        }
        network.run(calls.subList(1, calls.size())).forEach(Reply::check);
        network.run(calls.subList(0, 1)).forEach(Reply::check);
        return open();
    }

    private static boolean isInUse(List<Info> found) {
        return found.get(0) != null || found.stream().anyMatch(info -> info != null && info.members() > 0);
    }

    /** Gives null for each key that is absent. It also looks at those that would exist under another count. */
    private List<Info> survey() {
        String rival = shards == 0 ? name + ":0" : name;
        List<String> others = new ArrayList<>(shards == 0 ? List.of() : numbered(shards, shards + LOOK_AHEAD));
        others.add(rival);
        List<Call> calls = new ArrayList<>();
        // TYPE goes first, so that a board which is being created just now is not taken for a broken one.
        keys.forEach(key -> calls.add(Call.read(key, Command.of("TYPE", key), Command.of("RANK.INFO", key))));
        others.forEach(key -> calls.add(Call.read(key, Command.of("TYPE", key))));
        List<Reply> replies = network.run(calls);

        List<Info> found = new ArrayList<>();
        keys.forEach(key -> found.add(classify(key, replies.get(found.size()))));
        boolean nothing = found.stream().allMatch(Objects::isNull);
        for (int i = 0; i < others.size(); i++) {
            String key = others.get(i);
            Reply type = replies.get(keys.size() + i).item(0);
            // Only the key just past the end has to be visible to this user.
            boolean excused = (i > 0 || key.equals(rival))
                    && type.error() != null
                    && type.error().getMessage().startsWith("NOPERM");
            if (!excused && type.text().equals(BOARD_TYPE) && (nothing || !key.equals(rival))) {
                throw mismatch(key);
            }
        }
        return found;
    }

    private static Info classify(String key, Reply replies) {
        RankboardException refusal = replies.item(1).error();
        if (refusal == null) {
            return Info.read(replies.item(1));
        }
        if (refusal.getMessage().startsWith("ERR unknown command")) {
            throw new RefusedException("ERR the server has not loaded the Rankboard module");
        }
        String type = replies.item(0).text();
        return switch (type) {
            case "none" -> null;
            case BOARD_TYPE -> throw refusal;
            default -> throw new RefusedException("WRONGTYPE '" + key + "' holds a " + type + ", not a board");
        };
    }

    private ShardMismatchException mismatch(String witness) {
        String why;
        if (shards == 0) {
            why = "is sharded ('" + witness + "' exists): give its shard count";
        } else if (witness.equals(name)) {
            why = "is not sharded: give no shard count";
        } else {
            why = "has more than " + shards + " shards: '" + witness + "' exists";
        }
        return new ShardMismatchException("'" + name + "' " + why);
    }
}
