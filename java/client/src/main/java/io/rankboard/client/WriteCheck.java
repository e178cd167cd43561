package io.rankboard.client;

import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Set;

/** Finds what is wrong with a write, as far as the schema alone can tell. */
final class WriteCheck {
    private static final int MAX_NAME = 4 << 10;
    private static final int MAX_META = 64 << 10;
    private static final long FIRST_TIME = 100_000_000_000L;
    private static final Set<String> FLAGS =
            Set.of("AMEND", "ALLVIEWS", "BEST", "NOPARTIAL", "KEEPTTL", "PERSIST", "NX", "XX", "NOMKBOARD");

    private final Schema schema;
    private final List<byte[]> words;
    private int next;

    private WriteCheck(Schema schema, Write write) {
        this.schema = schema;
        this.words = write.words;
    }

    static void run(Schema schema, Write write) {
        fits("the member", write.member, MAX_NAME);
        if (write.ownId != null) {
            fits("the ID", write.ownId, MAX_NAME);
        }
        WriteCheck check = new WriteCheck(schema, write);
        check.values();
        while (check.next < check.words.size()) {
            check.option(check.text());
        }
    }

    private void option(String name) {
        switch (name) {
            case "FIELDS" -> {
                for (int left = Integer.parseInt(text()); left > 0; left--) {
                    value(field(text()));
                }
            }
            case "SET" -> value(field(text()));
            case "IFEQ" -> values();
            case "META" -> fits("the metadata", words.get(next++), MAX_META);
            case "IN" -> {
                String group = text();
                require(schema.groups().contains(group), "the board has no group '" + group + "'");
                fits("the value of a group", words.get(next++), MAX_NAME);
            }
            case "AT" -> {
                String time = text();
                require(
                        time.endsWith("Z") || Long.parseLong(time) >= FIRST_TIME,
                        "the time is before 1973, so seconds were probably taken for milliseconds");
            }
            case "VERSION" -> require(Long.parseLong(text()) > 0, "versions count from 1");
            case "VIEW", "PX", "EX", "ID" -> next++;
            default -> require(FLAGS.contains(name), "'" + name + "' is not a finite number");
        }
    }

    /** Bare values, which no option's name begins like. */
    private void values() {
        int given = 0;
        for (Field field : schema.fields()) {
            if (field.ratio() == null && isAtNumber()) {
                value(field);
                given++;
            }
        }
        if (isAtNumber()) {
            throw new IllegalArgumentException("the board takes at most " + given + " values");
        }
    }

    private boolean isAtNumber() {
        return next < words.size() && words.get(next).length > 0 && words.get(next)[0] <= '9';
    }

    private Field field(String name) {
        return schema.fields().stream()
                .filter(field -> field.ratio() == null && field.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("the board has no field '" + name + "' to write"));
    }

    private void value(Field field) {
        String text = text();
        try {
            BigDecimal value = new BigDecimal(text);
            if (field.type() != Field.Type.FLOAT) {
                value.scaleByPowerOfTen(field.digits()).longValueExact();
            }
        } catch (ArithmeticException | NumberFormatException unfit) {
            throw new IllegalArgumentException("'" + text + "' does not fit the field '" + field.name() + "'"
                    + (field.type() == Field.Type.FLOAT ? "" : ", which has " + field.digits() + " decimals"));
        }
    }

    private String text() {
        return new String(words.get(next++), StandardCharsets.UTF_8);
    }

    private static void fits(String what, byte[] bytes, int most) {
        if (bytes.length > most) {
            throw new IllegalArgumentException(what + " is longer than " + most + " bytes");
        }
    }

    private static void require(boolean holds, String otherwise) {
        if (!holds) {
            throw new IllegalArgumentException(otherwise);
        }
    }
}
