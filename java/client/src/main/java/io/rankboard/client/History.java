package io.rankboard.client;

import io.rankboard.client.error.RefusedException;
import io.rankboard.client.net.Call;
import io.rankboard.client.net.Command;
import io.rankboard.client.net.Reply;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;

/** A board's views over all its shards: listing, naming, freezing and dropping them, and one member in each. */
record History(Keys keys) {
    List<View> views() {
        Map<Bytes, View> merged = new TreeMap<>();
        byShard().forEach(views -> views.forEach(view -> merged.merge(Bytes.of(view.name()), view, View::plus)));
        return List.copyOf(merged.values());
    }

    String resolve(String view) {
        String name = view != null ? view : Objects.requireNonNullElse(keys.schema.defaultView(), "all");
        if (!View.isRelative(name)) {
            return name;
        }
        return Collections.min(keys.askAll(
                key -> View.describe(key, name), reply -> View.described(reply).name()));
    }

    Snapshot.Report snapshot(Snapshot snapshot) {
        String view = resolve(snapshot.view);
        List<Optional<Long>> before = sizes(snapshot.name);
        List<Call> calls = new ArrayList<>();
        int existing = 0;
        for (int shard = 0; shard < keys.count(); shard++) {
            String key = keys.get(shard);
            if (snapshot.replace || before.get(shard).isEmpty()) {
                Command take = Command.of("RANK.SNAPSHOT", key, snapshot.name, "VIEW", view);
                calls.add(Call.write(key, take.add(snapshot.options.toArray()), Call.FOR_EVER, reply -> false));
            } else {
                calls.add(existingSize(key, snapshot.name));
                existing++;
            }
        }
        List<Result<Long>> results = keys.send(calls, Reply::number);
        long members = 0;
        for (int shard = 0; shard < keys.count(); shard++) {
            Result<Long> result = results.get(shard);
            // The name is in use if our own first attempt got through and its reply was lost.
            if (result.error().orElse(null) instanceof RefusedException
                    && !snapshot.replace
                    && sizes(snapshot.name).get(shard).isPresent()) {
                result = keys.send(List.of(existingSize(keys.get(shard), snapshot.name)), Reply::number)
                        .get(0);
            }
            members += result.get();
        }
        return new Snapshot.Report(members, existing);
    }

    /** It is sent as a repeated write, so that the replicas confirm the attempt that took the snapshot. */
    private static Call existingSize(String key, String name) {
        return Call.write(key, Command.of("RANK.COUNT", key, "VIEW", name), Call.FOR_EVER, reply -> true);
    }

    boolean drop(String view) {
        String name = resolve(Objects.requireNonNull(view));
        return keys.askAll(key -> Command.of("RANK.DROP", key, name), Reply::number)
                .contains(1L);
    }

    List<Standing> of(byte[] member, String pattern, boolean withHidden) {
        int home = keys.shardOf(member);
        Command history = Command.of("RANK.HISTORY", keys.get(home), member)
                .addIf(pattern != null, "MATCH", pattern)
                .addIf(withHidden, "WITHHIDDEN");
        List<Standing> own = keys.ask(home, history, false)
                .list(row -> new Standing(
                        row.item(0).text(), row.item(1).number(), Score.read(keys.scoreNames, row.item(2))));
        return own.stream()
                .flatMap(standing -> rankAgain(member, standing).stream())
                .toList();
    }

    private Optional<Standing> rankAgain(byte[] member, Standing own) {
        if (keys.count() == 1 || own.rank() == 0) {
            return Optional.of(own);
        }
        Ties ties = keys.schema.ties() == Ties.UNIQUE ? Ties.UNIQUE : Ties.SHARED;
        return new Ranking(keys, Query.of().view(own.view()).ties(ties))
                .get(new Bytes(member))
                .map(row -> new Standing(own.view(), row.rank, row.score));
    }

    private List<List<View>> byShard() {
        return keys.askAll(key -> Command.of("RANK.VIEWS", key), reply -> reply.list(View::read));
    }

    /** The members of a named snapshot in each shard. Periods are listed too, but the server refuses their names. */
    private List<Optional<Long>> sizes(String name) {
        return byShard().stream()
                .map(views -> views.stream()
                        .filter(view -> view.name().equals(name) && view.frozen() && view.from() == null)
                        .findFirst()
                        .map(View::members))
                .toList();
    }
}
