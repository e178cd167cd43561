package io.rankboard.connect;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.errors.DataException;
import org.apache.kafka.connect.sink.SinkRecord;

/**
 * A place in a record, such as {@code value.seller.id}, or a constant.
 *
 * @param target the board's field or group that it is for, or null if it names none
 */
record Term(String target, String text, Function<SinkRecord, Object> root, List<String> steps) {
    private static final Pattern STEP = Pattern.compile("`[^`]+`|[^`\\s]([^`]*[^`\\s])?");
    private static final Pattern NUMBER = Pattern.compile("[-+]?\\d{1,30}(\\.\\d{1,30})?");

    static Term path(String text) {
        return path(null, text);
    }

    static Term optionalPath(String text) {
        return text.isEmpty() ? null : path(text);
    }

    private static Term path(String target, String text) {
        List<String> parts = split(text, '.');
        Function<SinkRecord, Object> root = switch (parts.remove(0)) {
            case "key" -> SinkRecord::key;
            case "value" -> SinkRecord::value;
            case "timestamp" -> parts.isEmpty() ? SinkRecord::timestamp : null;
            default -> null;
        };
        if (root == null || !parts.stream().allMatch(STEP.asMatchPredicate())) {
            throw new IllegalArgumentException("'" + text
                    + "' is no path: write key, value or timestamp, or a field such as value.seller.id or key.`a.b`");
        }
        return new Term(target, text, root, parts.stream().map(Term::unquote).toList());
    }

    static List<Term> values(String list) {
        List<Term> terms = list(list, true);
        if (terms.stream().map(term -> term.target == null).distinct().count() > 1) {
            throw new IllegalArgumentException("name the field of every value, or of none");
        }
        return terms;
    }

    static List<Term> groups(String list) {
        List<Term> terms = list(list, false);
        if (terms.stream().anyMatch(term -> term.target == null)) {
            throw new IllegalArgumentException("write each as group=path, such as city=value.city");
        }
        return terms;
    }

    private static List<Term> list(String list, boolean constants) {
        List<Term> terms = new ArrayList<>();
        for (String item : list.isEmpty() ? List.<String>of() : split(list, ',')) {
            List<String> sides = split(item, '=');
            String target = sides.size() > 1 ? unquote(sides.remove(0).strip()) : null;
            String text = String.join("=", sides).strip();
            if (target != null && terms.stream().anyMatch(term -> target.equals(term.target))) {
                throw new IllegalArgumentException("'" + target + "' is given twice");
            }
            if (constants && NUMBER.matcher(text).matches()) {
                BigDecimal constant = new BigDecimal(text);
                terms.add(new Term(target, text, record -> constant, null));
            } else {
                terms.add(path(target, text));
            }
        }
        return terms;
    }

    /** Splits outside backticks. */
    private static List<String> split(String text, char separator) {
        List<String> parts = new ArrayList<>();
        boolean quoted = false;
        int start = 0;
        for (int i = 0; i < text.length(); i++) {
            quoted ^= text.charAt(i) == '`';
            if (!quoted && text.charAt(i) == separator) {
                parts.add(text.substring(start, i));
                start = i + 1;
            }
        }
        parts.add(text.substring(start));
        return parts;
    }

    private static String unquote(String name) {
        return name.replace("`", "");
    }

    boolean isConstant() {
        return steps == null;
    }

    boolean isInKey() {
        return text.startsWith("key");
    }

    /** Gives null if the record has nothing there. */
    Object find(SinkRecord record) {
        Object found = root.apply(record);
        for (int i = 0; steps != null && i < steps.size() && found != null; i++) {
            if (found instanceof Map<?, ?> map) {
                found = map.get(steps.get(i));
            } else if (found instanceof Struct struct) {
                Field field = struct.schema().field(steps.get(i));
                found = field == null ? null : struct.get(field);
            } else {
                throw bad("cannot be read: a " + found.getClass().getSimpleName() + " has no field '" + steps.get(i)
                        + "'; check the converter");
            }
        }
        return found;
    }

    Object require(SinkRecord record) {
        Object found = find(record);
        if (found == null) {
            throw bad("is missing or null");
        }
        return found;
    }

    DataException bad(String why) {
        return new DataException(text + " " + why);
    }
}
