package io.rankboard.client;

import java.math.BigDecimal;

/** Bounds on a score's first value, as in {@code Range.all().atLeast(40).below(70)}. A null bound is none. */
public record Range(BigDecimal min, boolean includesMin, BigDecimal max, boolean includesMax) {
    public static Range all() {
        return new Range(null, true, null, true);
    }

    public Range atLeast(Number value) {
        return new Range(new BigDecimal(value.toString()), true, max, includesMax);
    }

    public Range above(Number value) {
        return new Range(new BigDecimal(value.toString()), false, max, includesMax);
    }

    public Range atMost(Number value) {
        return new Range(min, includesMin, new BigDecimal(value.toString()), true);
    }

    public Range below(Number value) {
        return new Range(min, includesMin, new BigDecimal(value.toString()), false);
    }

    Object[] words() {
        return new Object[] {
            min == null ? "-inf" : (includesMin ? "" : "(") + min, max == null ? "+inf" : (includesMax ? "" : "(") + max
        };
    }

    boolean admits(Row row) {
        BigDecimal value = row.score.value();
        return value != null
                && (min == null || value.compareTo(min) >= (includesMin ? 0 : 1))
                && (max == null || max.compareTo(value) >= (includesMax ? 0 : 1));
    }
}
