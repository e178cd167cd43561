package io.rankboard.client;

import io.rankboard.client.net.Command;
import io.rankboard.client.net.Reply;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** Reads a board of one key, with one command each time. */
record KeyReader(Keys keys, Query query) implements Reader {
    @Override
    public long count() {
        return ask(query.scope(command("RANK.COUNT"))).number();
    }

    @Override
    public long count(Range range) {
        return ask(query.scope(command("RANK.COUNT", range.words()))).number();
    }

    @Override
    public List<Row> top(long offset, int count) {
        return rows(command("RANK.TOP", count, "OFFSET", offset));
    }

    @Override
    public Optional<List<Row>> near(byte[] member, int above, int below, boolean fill) {
        Reply rows = ask(query.finish(command("RANK.NEAR", member, above, below).addIf(fill, "FILL")));
        return rows.isNil() ? Optional.empty() : Optional.of(query.readRows(keys.scoreNames, rows));
    }

    @Override
    public List<Row> among(List<byte[]> members, boolean relative) {
        return rows(command("RANK.AMONG", members.size()).addAll(members).addIf(relative, "RELATIVE"));
    }

    @Override
    public List<Row> byScore(Range range, long offset, int count) {
        return rows(command("RANK.BYSCORE", range.words()).add("LIMIT", offset, count));
    }

    Optional<Page> page(Object... words) {
        Reply reply = ask(query.finish(command("RANK.PAGE", words)));
        if (reply.isNil()) {
            return Optional.empty();
        }
        Function<String, Reply> entry = reply.entries();
        return Optional.of(new Page(
                entry.apply("total").number(),
                entry.apply("page").number(),
                entry.apply("pages").number(),
                query.readRows(keys.scoreNames, entry.apply("rows"))));
    }

    Command command(String verb, Object... words) {
        return Command.of(verb, keys.get(0)).add(words);
    }

    List<Row> rows(Command command) {
        return query.readRows(keys.scoreNames, ask(query.finish(command)));
    }

    private Reply ask(Command command) {
        return keys.ask(0, command, query.fromReplicas);
    }
}
