package io.rankboard.client;

import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds what is wrong with a write, as far as the schema alone can tell. */
final class WriteCheck {
    private static final int MAX_NAME = 4 << 10;
    private static final int MAX_META = 64 << 10;
    private static final long FIRST_TIME = 100_000_000_000L;
    private static final long LAST_TIME = 100_000_000_000_000L;
    private static final String SHARED = "FIELDS NX XX IFEQ VERSION ID AT VIEW META IN EX PX KEEPTTL PERSIST AMEND ";
    private static final Map<Write.Verb, Set<String>> OPTIONS = Map.of(
            Write.Verb.INCR, Set.of((SHARED + "SET NOPARTIAL").split(" ")),
            Write.Verb.SET, Set.of((SHARED + "BEST ALLVIEWS").split(" ")),
            Write.Verb.REM, Set.of("VIEW", "VERSION", "IFEQ", "AMEND"));
    private static final Pattern PERIOD = Pattern.compile("(?i)(hour|day|week|month|year)(:(?!last).*)?");

    private final Schema schema;
    private final List<byte[]> words;
    private final Write.Verb verb;
    private final List<String> given = new ArrayList<>(4);
    private int next;

    private WriteCheck(Schema schema, Write write) {
        this.schema = schema;
        this.words = write.words;
        this.verb = write.verb;
    }

    static void run(Schema schema, Write write) {
        fits("the member", write.member, MAX_NAME);
        if (write.ownId != null) {
            require(write.verb != Write.Verb.REM, "a removal takes no ID");
            fits("the ID", write.ownId, MAX_NAME);
        }
        WriteCheck check = new WriteCheck(schema, write);
        check.values();
        boolean hasValues = check.next > 0;
        while (check.next < check.words.size()) {
            check.option(check.text());
        }
        if (write.verb == Write.Verb.SET && (hasValues || check.given.contains("FIELDS"))) {
            check.requireClearViews();
        }
    }

    private void requireClearViews() {
        if (!given.contains("VIEW")) {
            require(schema.windows().isEmpty(), "on a board with a rolling window, a set needs a view");
            require(
                    schema.periods().size() + (schema.noAll() ? 0 : 1) == 1
                            || given.contains("BEST")
                            || given.contains("ALLVIEWS"),
                    "on a board with several kinds of view, a set needs a view, best or all views");
        }
    }

    private void view(String name) {
        Matcher period = PERIOD.matcher(name);
        if (period.matches()
                && schema.periods().stream().noneMatch(own -> own.unit().name().equalsIgnoreCase(period.group(1)))) {
            throw new IllegalArgumentException("the board has no view '" + name + "'");
        }
    }

    private void option(String name) {
        if (!OPTIONS.get(verb).contains(name)) {
            throw new IllegalArgumentException("'" + name + "' is no finite number, and no option of " + verb);
        } else if (given.contains(name) && !name.equals("IN") && !name.equals("SET")) {
            throw new IllegalArgumentException(name + " is given twice");
        }
        given.add(name);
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
                if (!schema.groups().contains(group)) {
                    throw new IllegalArgumentException("the board has no group '" + group + "'");
                }
                fits("the value of a group", words.get(next++), MAX_NAME);
            }
            case "AT" -> {
                String time = text();
                require(
                        time.endsWith("Z") || Long.parseLong(time) >= FIRST_TIME && Long.parseLong(time) < LAST_TIME,
                        "the time is before 1973 or after 5138, so it was probably not in milliseconds");
            }
            case "VERSION" -> require(Long.parseLong(text()) > 0, "versions count from 1");
            case "VIEW" -> view(text());
            case "PX", "EX", "ID" -> next++;
            default -> {}
        }
    }

    /** Bare values, which no option's name begins like. */
    private void values() {
        int count = 0;
        for (Field field : schema.fields()) {
            if (field.ratio() == null && isAtNumber()) {
                value(field);
                count++;
            }
        }
        if (isAtNumber()) {
            throw new IllegalArgumentException("the board takes at most " + count + " values");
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
