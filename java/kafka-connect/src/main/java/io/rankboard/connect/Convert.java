package io.rankboard.connect;

import io.rankboard.client.Bytes;
import io.rankboard.client.Field;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.Date;
import java.util.stream.LongStream;
import org.apache.kafka.common.utils.Utils;

/** Turns Connect's data into what a board takes. Nothing is rounded on the way. */
final class Convert {
    private static final long[] TENS =
            LongStream.iterate(1, ten -> ten * 10).limit(10).toArray();
    private static final int LONGEST_NUMBER = 1_100;
    private static final long EARLIEST_MS = 100_000_000_000L;
    private static final long MOST_AHEAD_MS = 3_600_000;
    private static final int QUOTED = 60;

    private Convert() {}

    static CharSequence text(Term term, Object found) {
        if (found instanceof String || found instanceof Boolean || isInteger(found)) {
            return found.toString();
        } else if (found instanceof BigDecimal number && isShort(number)) {
            return number.toPlainString();
        } else if (found instanceof byte[] bytes) {
            return Bytes.of(bytes);
        } else if (found instanceof ByteBuffer buffer) {
            return Bytes.of(Utils.toArray(buffer));
        }
        throw term.bad("is " + quote(found) + ", and not text, bytes or an exact number");
    }

    static Number number(Term term, Object found, Field field) {
        if (field.type() == Field.Type.FLOAT) {
            double number =
                    found instanceof Double given ? given : exact(term, found).doubleValue();
            if (!Double.isFinite(number)) {
                throw term.bad("is " + quote(found) + ", and not a finite number");
            }
            return number;
        }
        return found instanceof Double || found instanceof Float
                ? recover(term, (Number) found, field)
                : exact(term, found);
    }

    /**
     * Finds the decimal that a float stands for, as when JSON had 19.99. That is certain only while floats lie closer
     * together than the field's values do.
     */
    private static BigDecimal recover(Term term, Number found, Field field) {
        double number = found.doubleValue();
        long scale = TENS[field.digits()];
        double spacing = found instanceof Float single ? Math.ulp(single) : Math.ulp(number);
        if (!(spacing * scale <= 0.25)) {
            throw term.bad("is the float " + found + ", which is not exact enough for the field '" + field.name()
                    + "'; send it as a string or a Decimal");
        }
        double units = Math.rint(number * scale);
        if ((found instanceof Float ? (float) (units / scale) : units / scale) != number) {
            throw term.bad("is " + found + ", which does not fit the field '" + field.name() + "' with its "
                    + field.digits() + " decimals");
        }
        return BigDecimal.valueOf((long) units, field.digits());
    }

    private static Number exact(Term term, Object found) {
        if (isInteger(found) || (found instanceof BigDecimal number && isShort(number))) {
            return (Number) found;
        } else if ((found instanceof String || found instanceof Float)
                && found.toString().length() <= LONGEST_NUMBER) {
            try {
                return new BigDecimal(found.toString());
            } catch (NumberFormatException error) {
                // It is reported below.
            }
        }
        throw term.bad("is " + quote(found) + ", and not a number");
    }

    static Instant time(Term term, Object found, long nowMs) {
        Instant time = instant(found);
        if (time == null) {
            throw term.bad(
                    "is " + quote(found) + ", and not a Timestamp, Unix milliseconds or RFC 3339 with an offset");
        } else if (time.getEpochSecond() < EARLIEST_MS / 1000) {
            throw term.bad("is " + quote(found) + ", which is before March 1973; give milliseconds, not seconds");
        } else if (time.getEpochSecond() > (nowMs + MOST_AHEAD_MS) / 1000) {
            throw term.bad("is " + quote(found) + ", which is over an hour ahead of the clock");
        }
        return time;
    }

    private static Instant instant(Object found) {
        try {
            if (isInteger(found)) {
                return Instant.ofEpochMilli(((Number) found).longValue());
            } else if (found instanceof Date date) {
                return Instant.ofEpochMilli(date.getTime());
            } else if (found instanceof String text) {
                return text.indexOf(':') < 0
                        ? Instant.ofEpochMilli(Long.parseLong(text))
                        : OffsetDateTime.parse(text).toInstant();
            }
            return null;
        } catch (NumberFormatException | DateTimeParseException error) {
            return null;
        }
    }

    /** Printing a longer one would take time out of all proportion. */
    private static boolean isShort(BigDecimal number) {
        return Math.abs((long) number.scale()) <= LONGEST_NUMBER
                && number.unscaledValue().bitLength() <= 3 * LONGEST_NUMBER;
    }

    private static boolean isInteger(Object found) {
        return found instanceof Long || found instanceof Integer || found instanceof Short || found instanceof Byte;
    }

    /** A reason goes into logs and headers, so it stays short and on one line. */
    private static String quote(Object found) {
        if (found instanceof BigDecimal number && !isShort(number)) {
            return "a Decimal of too many digits";
        } else if (!(found instanceof String || found instanceof Number || found instanceof Boolean)) {
            return "a " + found.getClass().getSimpleName();
        }
        String text = found.toString();
        text = text.length() > QUOTED ? text.substring(0, QUOTED) + "..." : text;
        return "'" + text.replaceAll("\\p{Cntrl}", "?") + "'";
    }
}
