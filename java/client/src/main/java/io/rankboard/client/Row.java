package io.rankboard.client;

import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/** One member's place. An {@link Extra} that was not asked for is empty, or 0. */
public final class Row {
    static final Comparator<Row> BEST_FIRST = Comparator.comparing(row -> row.position);

    // A merge over shards amends these before the caller sees the row.
    long rank;
    Bytes member;
    Score score;
    Bytes meta;
    Instant time;
    long version;
    Duration ttl;
    Map<String, Bytes> groups = Map.of();
    String position;
    BigDecimal percent;
    long since;
    long count;

    Row() {}

    /** A row for a fallback page or a test. */
    public static Row of(long rank, CharSequence member, Score score) {
        Row row = new Row();
        row.rank = rank;
        row.member = Bytes.of(member);
        row.score = score;
        return row;
    }

    /** The rank on the whole board, from 1. A hidden member has 0. */
    public long rank() {
        return rank;
    }

    public String member() {
        return member.toString();
    }

    /** The member, for names that may not be UTF-8. */
    public Bytes rawMember() {
        return member;
    }

    /** It is null only in a scan of hidden members, for one that has no row in the view. */
    public Score score() {
        return score;
    }

    public Optional<Bytes> meta() {
        return Optional.ofNullable(meta);
    }

    /** When the score was reached. */
    public Optional<Instant> time() {
        return Optional.ofNullable(time);
    }

    public long version() {
        return version;
    }

    /** The time until the member expires. */
    public Optional<Duration> ttl() {
        return Optional.ofNullable(ttl);
    }

    /** The member's value in each group that it is in. */
    public Map<String, Bytes> groups() {
        return groups;
    }

    /** A token for {@link Board#after} and {@link Board#before}. */
    public Optional<String> position() {
        return Optional.ofNullable(position);
    }

    /** The x of "in the top x%". */
    public Optional<BigDecimal> percent() {
        return Optional.ofNullable(percent);
    }

    /** The rank in the view that {@link Query#since} names, if the member has one there. */
    public OptionalLong since() {
        return since == 0 ? OptionalLong.empty() : OptionalLong.of(since);
    }

    /** How many ranked members the group has. */
    public long count() {
        return count;
    }

    /**
     * The position up to the tie time: five characters, and sixteen for each value. Rows tie if it is equal. Their
     * scores cannot tell, since fading values are rounded and change from one command to the next.
     */
    String standing() {
        return position.substring(
                0, Math.min(position.length(), 5 + 16 * score.values().size()));
    }

    boolean isBefore(Row other) {
        return position.compareTo(other.position) < 0;
    }

    private List<Object> parts() {
        return Arrays.asList(rank, member, score, meta, time, version, ttl, groups, position, percent, since, count);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Row row && parts().equals(row.parts());
    }

    @Override
    public int hashCode() {
        return parts().hashCode();
    }

    @Override
    public String toString() {
        return rank + " " + member + " " + score;
    }
}
