package io.rankboard.client;

import java.io.Serializable;
import java.math.BigDecimal;
import java.time.DayOfWeek;
import java.time.Duration;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/** The options of {@code RANK.CREATE} or {@code RANK.ALTER}. Each method gives a longer copy. */
public final class Definition implements Serializable {
    private static final long serialVersionUID = 1L;

    private final String[] words;

    private Definition(String... words) {
        this.words = words;
    }

    /** With nothing added, it is a board with one integer field. */
    public static Definition of(String... words) {
        return new Definition(words.clone());
    }

    /** The options as they are typed after the key, such as {@code FIELD sales DECIMAL 2 GROUP city}. */
    public static Definition parse(String options) {
        return options.isBlank() ? of() : of(options.strip().split("(?U)\\s+"));
    }

    public List<String> words() {
        return List.of(words);
    }

    public Definition field(Field field) {
        return add(field.words().toArray());
    }

    /** Changes a weight of an existing board. */
    public Definition weight(String field, Number weight) {
        return add("FIELD", field, "WEIGHT", new BigDecimal(weight.toString()).toPlainString());
    }

    /** Changes a cap of an existing board; 0 turns it off. */
    public Definition cap(String field, Number amount, Unit per) {
        return add("FIELD", field, "CAP", amount, "PER", per);
    }

    public Definition tieBreak(TieBreak rule) {
        return add("TIEBREAK", rule);
    }

    public Definition ties(Ties numbering) {
        return add("TIES", numbering);
    }

    public Definition group(String name) {
        return add("GROUP", name);
    }

    /** A group whose values are ranked too, by the sums of their members. */
    public Definition groupWithTotals(String name) {
        return add("GROUP", name, "TOTALS");
    }

    public Definition dropTotals(String group) {
        return add("GROUP", group, "TOTALS", "OFF");
    }

    public Definition period(Unit unit, int keep) {
        return add("PERIOD", unit, "KEEP", keep);
    }

    /** Periods that keep only their best rows once they are frozen. */
    public Definition period(Unit unit, int keep, long top) {
        return period(unit, keep).add("TOP", top);
    }

    public Definition autoSnapshot(Unit unit, int keep) {
        return add("AUTOSNAP", unit, "KEEP", keep);
    }

    public Definition autoSnapshot(Unit unit, int keep, long top) {
        return autoSnapshot(unit, keep).add("TOP", top);
    }

    public Definition rolling(int n, Unit unit) {
        return add("ROLLING", n, unit);
    }

    public Definition dropRolling(int n, Unit unit) {
        return rolling(n, unit).add("OFF");
    }

    /** The board has no all-time view. */
    public Definition noAll() {
        return add("NOALL");
    }

    public Definition zone(ZoneId zone) {
        return add("TZ", zone.equals(ZoneOffset.UTC) ? "UTC" : zone.getId());
    }

    public Definition dayStart(LocalTime time) {
        return add("DAYSTART", time);
    }

    /** Monday or Sunday. */
    public Definition weekStart(DayOfWeek day) {
        return add("WEEKSTART", day.name().substring(0, 3));
    }

    public Definition late(Duration time) {
        return add("LATE", seconds(time));
    }

    public Definition memberTtl(Duration time) {
        return add("MEMBERTTL", seconds(time));
    }

    public Definition dedup(Duration time) {
        return add("DEDUP", seconds(time));
    }

    public Definition maxLength(long rows) {
        return add("MAXLEN", rows);
    }

    public Definition alertTop(long rows) {
        return add("ALERTTOP", rows);
    }

    public Definition alertJump(long places) {
        return add("ALERTJUMP", places);
    }

    /** Rounding half a second down would turn the setting off. */
    static long seconds(Duration time) {
        if (time.getNano() != 0) {
            throw new IllegalArgumentException(time + " is not a whole number of seconds");
        }
        return time.toSeconds();
    }

    private Definition add(Object... more) {
        return new Definition(
                Stream.concat(Arrays.stream(words), Arrays.stream(more).map(Object::toString))
                        .toArray(String[]::new));
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Definition definition && Arrays.equals(words, definition.words);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(words);
    }

    @Override
    public String toString() {
        return String.join(" ", words);
    }
}
