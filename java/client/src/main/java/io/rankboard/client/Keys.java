package io.rankboard.client;

import io.rankboard.client.error.MissingBoardException;
import io.rankboard.client.error.RankboardException;
import io.rankboard.client.error.RefusedException;
import io.rankboard.client.net.Call;
import io.rankboard.client.net.Command;
import io.rankboard.client.net.Confirm;
import io.rankboard.client.net.Network;
import io.rankboard.client.net.Reply;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.zip.CRC32;

/** The keys of an open board, and the rounds of requests to them. */
final class Keys {
    final Network network;
    final String name;
    final List<String> all;
    final Schema schema;
    final List<String> scoreNames;
    final List<String> inputNames;
    /** Null if writes are not confirmed. */
    final Confirm confirm;

    Keys(Network network, String name, List<String> all, Schema schema, Confirm confirm) {
        this.network = network;
        this.name = name;
        this.all = all;
        this.schema = schema;
        this.scoreNames = schema.scoreNames();
        this.inputNames = List.copyOf(schema.inputs().stream().map(Field::name).toList());
        this.confirm = confirm;
    }

    static MissingBoardException missing(String name, String key) {
        return new MissingBoardException(
                key.equals(name)
                        ? "there is no board '" + name + "'"
                        : "the shard '" + key + "' is missing: restore it, or create that key to accept the loss");
    }

    int count() {
        return all.size();
    }

    String get(int shard) {
        return all.get(shard);
    }

    int shardOf(byte[] member) {
        if (all.size() == 1) {
            return 0;
        }
        CRC32 crc = new CRC32();
        crc.update(member);
        return (int) (crc.getValue() % all.size());
    }

    /** For each shard, the indices of the members that are its own. */
    List<List<Integer>> shareOut(int members, IntFunction<byte[]> member) {
        List<List<Integer>> shares = new ArrayList<>();
        all.forEach(key -> shares.add(new ArrayList<>()));
        for (int i = 0; i < members; i++) {
            shares.get(shardOf(member.apply(i))).add(i);
        }
        return shares;
    }

    /**
     * Sends commands that are safe to repeat. Each shard runs its own at one instant, and then proves that it exists,
     * since the module reads a missing key as empty.
     */
    SortedMap<Integer, List<Reply>> round(Map<Integer, List<Command>> requests, boolean fromReplicas) {
        List<Call> calls = new ArrayList<>();
        requests.forEach((shard, commands) -> {
            List<Command> proved = new ArrayList<>(commands);
            proved.add(Command.of("EXISTS", get(shard)));
            calls.add(Call.read(get(shard), proved, commands.size() > 1, fromReplicas));
        });
        List<Reply> results = network.run(calls);
        SortedMap<Integer, List<Reply>> replies = new TreeMap<>();
        int next = 0;
        for (int shard : requests.keySet()) {
            List<Reply> own = results.get(next++).items();
            if (own.remove(own.size() - 1).number() != 0) {
                replies.put(shard, own);
            } else if (fromReplicas) {
                // The replica may not have had its first copy of the data yet.
                replies.putAll(round(Map.of(shard, requests.get(shard)), false));
            } else {
                throw missing(name, get(shard));
            }
        }
        return replies;
    }

    Reply ask(int shard, Command command, boolean fromReplicas) {
        return round(Map.of(shard, List.of(command)), fromReplicas).get(shard).get(0);
    }

    /** Asks the primary of every shard. */
    <T> List<T> askAll(Function<String, Command> command, Function<Reply, T> read) {
        Map<Integer, List<Command>> requests = new TreeMap<>();
        all.forEach(key -> requests.put(requests.size(), List.of(command.apply(key))));
        return round(requests, false).values().stream()
                .map(replies -> read.apply(replies.get(0)))
                .toList();
    }

    /** Runs calls that write, and has them confirmed if that is wanted. */
    <T> List<Result<T>> send(List<Call> calls, Function<Reply, T> read) {
        List<Reply> replies = network.run(calls, confirm);
        List<Result<T>> results = new ArrayList<>(calls.size());
        for (Reply reply : replies) {
            String key = calls.get(results.size()).key();
            RankboardException error = reply.error();
            if (error instanceof RefusedException && error.getMessage().startsWith("ERR no such board")) {
                results.add(Result.failed(missing(name, key)));
            } else {
                results.add(Result.of(() -> read.apply(reply.check())));
            }
        }
        return results;
    }
}
