package io.rankboard.client;

import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/**
 * Writes to many members, which each shard takes all or not at all. They carry no ID, so after a lost reply their fate
 * is unknown. Its methods change it in place.
 */
public final class Bulk {
    final String verb;
    final List<byte[]> members = new ArrayList<>();
    final List<Number[]> values = new ArrayList<>();
    final List<Object> options = new ArrayList<>();

    private Bulk(String verb) {
        this.verb = verb;
    }

    public static Bulk incr() {
        return new Bulk("RANK.MINCR");
    }

    public static Bulk set() {
        return new Bulk("RANK.MSET");
    }

    public static Bulk remove() {
        return new Bulk("RANK.MREM");
    }

    /** Adds a member, with a value for each of the schema's inputs, or none for a removal. */
    public Bulk add(CharSequence member, Number... score) {
        members.add(Bytes.raw(member));
        values.add(score.clone());
        return this;
    }

    public Bulk at(Instant time) {
        return option("AT", Write.time(time));
    }

    public Bulk view(String view) {
        return option("VIEW", view);
    }

    public Bulk allViews() {
        return option("ALLVIEWS");
    }

    public Bulk best() {
        return option("BEST");
    }

    public Bulk ifAbsent() {
        return option("NX");
    }

    public Bulk ifPresent() {
        return option("XX");
    }

    public Bulk keepTtl() {
        return option("KEEPTTL");
    }

    public Bulk amend() {
        return option("AMEND");
    }

    private Bulk option(Object... words) {
        options.addAll(List.of(words));
        return this;
    }
}
