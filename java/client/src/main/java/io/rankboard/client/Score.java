package io.rankboard.client;

import io.rankboard.client.net.Reply;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;

/**
 * A score's exact values, with the total first on a weighted board. A ratio that is nil is null.
 *
 * @param names the name of each value
 */
public record Score(List<String> names, List<BigDecimal> values) {
    public Score {
        names = List.copyOf(names);
        values = Collections.unmodifiableList(new ArrayList<>(values));
    }

    static Score read(List<String> names, Reply reply) {
        if (reply.isNil()) {
            return null;
        }
        return new Score(names, reply.isList() ? reply.list(Words::decimal) : List.of(Words.decimal(reply)));
    }

    /** What ranks first: the total, or else the first field. */
    public BigDecimal value() {
        return values.get(0);
    }

    /** The value of a field, or of {@code total}. */
    public BigDecimal value(String name) {
        int index = names.indexOf(name);
        if (index < 0) {
            throw new IllegalArgumentException("the score has no '" + name + "', only " + names);
        }
        return values.get(index);
    }

    @Override
    public String toString() {
        return values.stream()
                .map(value -> value == null ? "nil" : value.toPlainString())
                .collect(Collectors.joining(" "));
    }
}
