package io.rankboard.client;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** A snapshot to take. Its methods change it in place. */
public final class Snapshot {
    final String name;
    final List<Object> options = new ArrayList<>();
    String view;
    boolean replace;

    /**
     * What taking it did.
     *
     * @param existing how many shards had a snapshot of that name already, and were left alone
     */
    public record Report(long members, int existing) {}

    private Snapshot(String name) {
        this.name = name;
    }

    /** A frozen copy of the default view. */
    public static Snapshot named(String name) {
        return new Snapshot(name);
    }

    /** Copies this view. If a retry may come after the period turns, give its name by date. */
    public Snapshot view(String source) {
        view = source;
        return this;
    }

    /** Keeps only the best rows of each shard. */
    public Snapshot top(long rows) {
        options.addAll(List.of("TOP", rows));
        return this;
    }

    public Snapshot expireAfter(Duration time) {
        options.addAll(List.of("EX", Definition.seconds(time)));
        return this;
    }

    /** Empties the source view in the same step. */
    public Snapshot reset() {
        options.add("RESET");
        return this;
    }

    /** Takes it afresh where the name is in use. */
    public Snapshot replace() {
        replace = true;
        options.add("REPLACE");
        return this;
    }
}
