package io.rankboard.client;

import io.rankboard.client.net.Reply;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A board's fields and settings.
 *
 * @param fields the fields, with the ratios but without the total
 * @param totals the groups that are ranked themselves
 * @param windows the names of the rolling windows' views
 * @param definition what makes an empty board like it
 */
public record Schema(
        List<Field> fields,
        TieBreak tieBreak,
        Ties ties,
        List<String> groups,
        List<String> totals,
        List<Period> periods,
        List<Period> autoSnapshots,
        List<String> windows,
        boolean noAll,
        String zone,
        String dayStart,
        String weekStart,
        Duration late,
        Duration dedup,
        Duration memberTtl,
        long maxLength,
        Definition definition) {

    /** How many past periods are kept, and how many rows of each; 0 rows means all. */
    public record Period(Unit unit, long keep, long top) {
        static Period read(Reply reply) {
            Function<String, Reply> entry = reply.entries();
            return new Period(
                    Words.keyword(Unit.class, entry.apply("unit")),
                    entry.apply("keep").number(),
                    entry.apply("top").number());
        }
    }

    /** Whether scores begin with a computed total. */
    public boolean isWeighted() {
        return fields.get(0).weight() != null;
    }

    /** The fields that a write gives values to, in order: all but the ratios. */
    public List<Field> inputs() {
        return fields.stream().filter(field -> field.ratio() == null).toList();
    }

    /** The name of each value in a score. */
    public List<String> scoreNames() {
        Stream<String> total = isWeighted() ? Stream.of("total") : Stream.empty();
        return List.copyOf(
                Stream.concat(total, fields.stream().map(Field::name)).toList());
    }

    /**
     * Throws {@code IllegalArgumentException} if a write's fields, values, groups or sizes do not fit. Use it before a
     * {@link Feeder}, which passes over such an event. What depends on the scores or the clock, only the server knows.
     */
    public void check(Write write) {
        WriteCheck.run(this, write);
    }

    /** Without an all-time view, it is the shortest period, or else the first window. Otherwise null. */
    String defaultView() {
        if (!noAll) {
            return null;
        }
        return periods.stream()
                .map(Period::unit)
                .min(Comparator.naturalOrder())
                .map(unit -> unit.name().toLowerCase(Locale.ROOT))
                .orElseGet(() -> windows.get(0));
    }

    /** Whether two shards agree on the weights, and on all that cannot be altered. */
    boolean mergesWith(Schema other) {
        return fixed().equals(other.fixed())
                && IntStream.range(0, fields.size()).allMatch(i -> fields.get(i).mergesWith(other.fields.get(i)));
    }

    private List<Object> fixed() {
        return List.of(fields.size(), tieBreak, ties, noAll, zone, dayStart, weekStart);
    }

    static Schema read(Reply info) {
        Function<String, Reply> entry = info.entries();
        Function<Reply, String> window = reply ->
                reply.map().get("unit").text() + ":last" + reply.map().get("n").number();
        return new Schema(
                List.copyOf(entry.apply("fields").list(Field::read)),
                Words.keyword(TieBreak.class, entry.apply("tiebreak")),
                Words.keyword(Ties.class, entry.apply("ties")),
                List.copyOf(entry.apply("group").list(Reply::text)),
                List.copyOf(entry.apply("totals").list(Reply::text)),
                List.copyOf(entry.apply("period").list(Period::read)),
                List.copyOf(entry.apply("autosnap").list(Period::read)),
                List.copyOf(entry.apply("rolling").list(window)),
                entry.apply("noall").number() != 0,
                entry.apply("tz").text(),
                entry.apply("daystart").text(),
                entry.apply("weekstart").text(),
                Duration.ofSeconds(entry.apply("late").number()),
                Duration.ofSeconds(entry.apply("dedup").number()),
                Duration.ofSeconds(entry.apply("memberttl").number()),
                entry.apply("maxlen").number(),
                Definition.of(entry.apply("create").list(Reply::text).toArray(String[]::new)));
    }
}
