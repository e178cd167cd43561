package io.rankboard.client;

import io.rankboard.client.net.Call;
import io.rankboard.client.net.Command;
import io.rankboard.client.net.Reply;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Sends writes to their shards. */
record Writer(Keys keys) {
    List<Result<Outcome>> writeAll(List<Write> writes) {
        List<Call> calls = new ArrayList<>(writes.size());
        List<Duration> times = Write.repeatTimes(writes, keys.schema.dedup());
        for (Write write : writes) {
            String key = keys.get(keys.shardOf(write.member));
            Duration safe = times.get(calls.size());
            calls.add(Call.write(
                    key,
                    write.command(key),
                    safe,
                    reply -> Outcome.status(reply).isRepeat()));
        }
        return keys.send(calls, reply -> Outcome.read(keys, reply));
    }

    List<Result<Fed>> feed(List<Write> writes) {
        List<Call> calls = new ArrayList<>();
        List<List<Integer>> parts = new ArrayList<>();
        List<Duration> times = Write.repeatTimes(writes, keys.schema.dedup());
        List<List<Integer>> shares = keys.shareOut(writes.size(), i -> writes.get(i).member);
        for (int shard = 0; shard < keys.count(); shard++) {
            List<Integer> share = shares.get(shard);
            for (int start = 0; start < share.size(); start += FeedReply.EVENTS) {
                List<Integer> part = share.subList(start, Math.min(share.size(), start + FeedReply.EVENTS));
                Command feed = Command.of("RANK.FEED", keys.get(shard), part.size());
                part.forEach(i -> writes.get(i).addTo(feed, false));
                Duration safe = Collections.min(part.stream().map(times::get).toList());
                calls.add(Call.write(keys.get(shard), feed, safe, FeedReply::isRepeat));
                parts.add(part);
            }
        }
        List<Result<Fed>> results = new ArrayList<>(Collections.nCopies(writes.size(), Result.of(() -> Fed.APPLIED)));
        List<Result<FeedReply>> replies = keys.send(calls, FeedReply::read);
        for (int i = 0; i < parts.size(); i++) {
            List<Integer> part = parts.get(i);
            Result<FeedReply> reply = replies.get(i);
            reply.error()
                    .ifPresentOrElse(
                            error -> part.forEach(index -> results.set(index, Result.failed(error))),
                            () -> reply.get().others().forEach((index, fed) -> results.set(part.get(index), fed)));
        }
        return results;
    }

    List<Result<Long>> bulk(Bulk bulk) {
        int wanted = bulk.verb.equals("RANK.MREM") ? 0 : keys.inputNames.size();
        // A row that is too short would make the server read the next member as a value.
        if (bulk.values.stream().anyMatch(values -> values.length != wanted)) {
            throw new IllegalArgumentException("each member of this batch needs " + wanted + " values");
        }
        List<List<Integer>> shares = keys.shareOut(bulk.members.size(), bulk.members::get);
        List<Call> calls = new ArrayList<>();
        for (int shard = 0; shard < keys.count(); shard++) {
            List<Integer> share = shares.get(shard);
            Command command = Command.of(bulk.verb, keys.get(shard), share.size());
            share.forEach(i -> command.add((Object) bulk.members.get(i)).add((Object[]) bulk.values.get(i)));
            if (!share.isEmpty()) {
                calls.add(once(shard, command.add(bulk.options.toArray()).add("NOMKBOARD")));
            }
        }
        List<Result<Long>> results = keys.send(calls, Reply::number);
        for (int shard = 0; shard < keys.count(); shard++) {
            if (shares.get(shard).isEmpty()) {
                results.add(shard, Result.of(() -> 0L));
            }
        }
        return results;
    }

    /** Runs a command on a member's shard, and tells whether it changed anything. */
    boolean change(String verb, CharSequence member, Object... options) {
        int shard = keys.shardOf(Bytes.raw(member));
        Command command = Command.of(verb, keys.get(shard), Bytes.raw(member)).add(options);
        return change(Map.of(shard, command)).get(0).number() != 0;
    }

    List<Reply> changeAll(String verb, Object... options) {
        Map<Integer, Command> commands = new TreeMap<>();
        keys.all.forEach(
                key -> commands.put(commands.size(), Command.of(verb, key).add(options)));
        return change(commands);
    }

    /** None of these commands makes a key, but some take a missing one for an empty board. */
    private List<Reply> change(Map<Integer, Command> commands) {
        Map<Integer, List<Command>> nothing = new TreeMap<>();
        List<Call> calls = new ArrayList<>();
        commands.forEach((shard, command) -> {
            nothing.put(shard, List.of());
            calls.add(once(shard, command));
        });
        keys.round(nothing, false);
        return keys.send(calls, reply -> reply).stream().map(Result::get).toList();
    }

    private Call once(int shard, Command command) {
        return Call.write(keys.get(shard), command, Duration.ZERO, reply -> "0".equals(reply.text()));
    }
}
