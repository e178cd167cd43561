package io.rankboard.client;

import io.rankboard.client.net.Reply;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/**
 * One part of a score. Start from a static method. What a field does not have is null.
 *
 * @param ratio the names of a ratio's numerator and denominator
 */
public record Field(
        String name,
        Type type,
        int digits,
        boolean ascending,
        BigDecimal weight,
        BigDecimal cap,
        Unit capUnit,
        List<String> ratio,
        BigDecimal atLeast,
        Duration halfLife) {

    /** A ratio is a decimal, and a fading field a float. */
    public enum Type {
        INT,
        DECIMAL,
        FLOAT
    }

    public static Field integer(String name) {
        return new Field(name, Type.INT, 0, false, null, null, null, null, null, null);
    }

    public static Field decimal(String name, int digits) {
        return new Field(name, Type.DECIMAL, digits, false, null, null, null, null, null, null);
    }

    public static Field floating(String name) {
        return new Field(name, Type.FLOAT, 0, false, null, null, null, null, null, null);
    }

    /** One field divided by another. */
    public static Field ratio(String name, String numerator, String denominator, int digits) {
        return new Field(
                name, Type.DECIMAL, digits, false, null, null, null, List.of(numerator, denominator), null, null);
    }

    /** A number that halves in this many whole seconds. */
    public static Field fading(String name, Duration halfLife) {
        return new Field(name, Type.FLOAT, 0, false, null, null, null, null, null, halfLife);
    }

    /** Puts low values first. */
    public Field lowestFirst() {
        return new Field(name, type, digits, true, weight, cap, capUnit, ratio, atLeast, halfLife);
    }

    public Field weight(Number factor) {
        return new Field(name, type, digits, ascending, exact(factor), cap, capUnit, ratio, atLeast, halfLife);
    }

    /** The most that increments may add for one member in a unit of time. */
    public Field cap(Number amount, Unit per) {
        return new Field(name, type, digits, ascending, weight, exact(amount), per, ratio, atLeast, halfLife);
    }

    /** A ratio is nil while its denominator is below this. */
    public Field atLeast(Number least) {
        return new Field(name, type, digits, ascending, weight, cap, capUnit, ratio, exact(least), halfLife);
    }

    private static BigDecimal exact(Number number) {
        return new BigDecimal(number.toString());
    }

    List<Object> words() {
        List<Object> words = new ArrayList<>(List.of("FIELD", name));
        if (ratio != null) {
            words.addAll(List.of("RATIO", ratio.get(0), ratio.get(1), digits));
        } else if (halfLife != null) {
            words.addAll(List.of("HALFLIFE", Definition.seconds(halfLife)));
        } else {
            words.addAll(type == Type.DECIMAL ? List.of(type, digits) : List.of(type));
        }
        words.addAll(atLeast == null ? List.of() : List.of("ATLEAST", atLeast.toPlainString()));
        words.addAll(ascending ? List.of("ASC") : List.of());
        words.addAll(weight == null ? List.of() : List.of("WEIGHT", weight.toPlainString()));
        words.addAll(cap == null ? List.of() : List.of("CAP", cap.toPlainString(), "PER", capUnit));
        return words;
    }

    /** Whether two shards agree on all of it that decides the order. */
    boolean mergesWith(Field other) {
        return new Field(name, type, digits, ascending, weight, other.cap, other.capUnit, ratio, atLeast, halfLife)
                .equals(other);
    }

    static Field read(Reply reply) {
        Function<String, Reply> entry = reply.entries();
        Reply ratio = entry.apply("ratio");
        Reply halfLife = entry.apply("halflife");
        return new Field(
                entry.apply("name").text(),
                Words.keyword(Type.class, entry.apply("type")),
                (int) entry.apply("digits").number(),
                entry.apply("order").text().equals("asc"),
                Words.decimal(entry.apply("weight")),
                Words.decimal(entry.apply("cap")),
                Words.keyword(Unit.class, entry.apply("per")),
                ratio.isNil() ? null : List.copyOf(ratio.list(Reply::text)),
                Words.decimal(entry.apply("atleast")),
                halfLife.isNil() ? null : Duration.ofSeconds(halfLife.number()));
    }
}
