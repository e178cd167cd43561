package io.rankboard.client;

import io.rankboard.client.net.Command;
import io.rankboard.client.net.Reply;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Which ranking to read, and what to fetch with its rows. Each method gives a changed copy. */
public final class Query {
    private static final Query DEFAULT = new Query();

    String view;
    String group;
    Bytes groupValue;
    String by;
    String since;
    Ties ties;
    EnumSet<Extra> extras = EnumSet.noneOf(Extra.class);
    boolean fromReplicas;

    private Query() {}

    /** The default view, numbered as the board says. */
    public static Query of() {
        return DEFAULT;
    }

    /** Reads this view, such as {@code day:-1} or a snapshot. Null is the default view. */
    public Query view(String name) {
        return copy(query -> query.view = name);
    }

    /** Ranks only the members whose group has this value. */
    public Query in(String name, CharSequence value) {
        return copy(query -> {
            query.group = name;
            query.groupValue = Bytes.of(value);
        });
    }

    /** Ranks the values of a group that has totals. Over shards, each such read fetches all the groups. */
    public Query by(String name) {
        return copy(query -> query.by = name);
    }

    /** Also fetches each row's rank in this view. */
    public Query since(String name) {
        return copy(query -> query.since = name);
    }

    public Query ties(Ties numbering) {
        return copy(query -> query.ties = numbering);
    }

    public Query with(Extra... more) {
        return copy(query -> query.extras.addAll(List.of(more)));
    }

    /** Reads from replicas, which may be behind. Where none answers, the primary does. */
    public Query fromReplicas() {
        return copy(query -> query.fromReplicas = true);
    }

    /** The same ranking, with these extras and no others. */
    Query only(Extra... kept) {
        return copy(query -> query.extras.clear()).since(null).with(kept);
    }

    private Query copy(Consumer<Query> change) {
        Query copy = new Query();
        copy.view = view;
        copy.group = group;
        copy.groupValue = groupValue;
        copy.by = by;
        copy.since = since;
        copy.ties = ties;
        copy.extras = extras.clone();
        copy.fromReplicas = fromReplicas;
        change.accept(copy);
        return copy;
    }

    /** Ends a command that has no rows. */
    Command scope(Command command) {
        if (group != null) {
            command.add("IN", group, Bytes.raw(groupValue));
        }
        return command.addIf(view != null, "VIEW", view).addIf(by != null, "BY", by);
    }

    /** Ends a command that has rows. */
    Command finish(Command command) {
        extras.forEach(extra -> command.add("WITH" + extra));
        return scope(command.addIf(since != null, "SINCE", since).addIf(ties != null, "TIES", ties));
    }

    List<Row> readRows(List<String> names, Reply reply) {
        return reply.list(row -> readRow(names, row));
    }

    /** Nil reads as null. */
    Row readRow(List<String> names, Reply reply) {
        if (reply.isNil()) {
            return null;
        }
        Row row = new Row();
        row.rank = reply.item(0).number();
        row.member = new Bytes(reply.item(1).bytes());
        row.score = Score.read(names, reply.item(2));
        int next = 3;
        for (Extra extra : extras) {
            Reply value = reply.item(next++);
            switch (extra) {
                case META -> row.meta = value.isNil() ? null : new Bytes(value.bytes());
                case TIME -> row.time = Words.time(value);
                case VERSION -> row.version = value.number();
                case TTL -> row.ttl = value.isNil() || value.number() < 0 ? null : Duration.ofMillis(value.number());
                case GROUPS -> row.groups = readGroups(value);
                case POSITION -> row.position = value.text();
                case PERCENT -> row.percent = Words.decimal(value);
                case COUNT -> row.count = value.number();
            }
        }
        row.since = since == null ? 0 : reply.item(next).number();
        return row;
    }

    /** The rank in each group is left out, since it counts one shard only. */
    private static Map<String, Bytes> readGroups(Reply reply) {
        Map<String, Bytes> groups = new LinkedHashMap<>();
        for (Reply entry : reply.items()) {
            groups.put(entry.item(0).text(), new Bytes(entry.item(1).bytes()));
        }
        return Collections.unmodifiableMap(groups);
    }

    private List<Object> parts() {
        return Arrays.asList(view, group, groupValue, by, since, ties, extras, fromReplicas);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Query query && parts().equals(query.parts());
    }

    @Override
    public int hashCode() {
        return parts().hashCode();
    }

    @Override
    public String toString() {
        return "Query" + parts();
    }
}
