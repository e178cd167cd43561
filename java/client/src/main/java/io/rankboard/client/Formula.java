package io.rankboard.client;

import io.rankboard.client.error.ShardMismatchException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.List;

/** The module's arithmetic on scores, for adding up the parts of a group's total. */
final class Formula {
    /** The module shows a sum that overflows as the end of its range, which cannot be added to. */
    private static final BigInteger RANGE_END = BigInteger.valueOf(Long.MAX_VALUE - 1);

    private final List<String> names;
    /** The field of each value in a score, and null for the total. */
    private final List<Field> fields = new ArrayList<>();

    Formula(Schema schema) {
        names = schema.scoreNames();
        if (schema.isWeighted()) {
            fields.add(null);
        }
        fields.addAll(schema.fields());
    }

    /** Adds the fields, and works out the ratios and their share of the total again. */
    Score sum(Bytes group, List<Score> parts) {
        List<BigDecimal> sum = null;
        for (Score part : parts) {
            List<BigDecimal> values = new ArrayList<>(checked(group, part.values()));
            // What is left of the total is a plain sum, whatever the other weights are.
            addRatiosToTotal(values, -1);
            for (int i = 0; sum != null && i < values.size(); i++) {
                values.set(i, isRatio(i) ? null : values.get(i).add(sum.get(i)));
            }
            sum = values;
        }
        for (int i = 0; i < sum.size(); i++) {
            if (isRatio(i)) {
                sum.set(i, ratio(fields.get(i), sum));
            }
        }
        addRatiosToTotal(sum, 1);
        return new Score(names, checked(group, sum));
    }

    /** The better score is the lesser. Nil is last in either direction. */
    int compare(Score a, Score b) {
        for (int i = 0; i < fields.size(); i++) {
            BigDecimal x = a.values().get(i);
            BigDecimal y = b.values().get(i);
            int order;
            if (x == null || y == null) {
                order = Boolean.compare(x == null, y == null);
            } else {
                order = fields.get(i) != null && fields.get(i).ascending() ? x.compareTo(y) : y.compareTo(x);
            }
            if (order != 0) {
                return order;
            }
        }
        return 0;
    }

    private boolean isRatio(int index) {
        return fields.get(index) != null && fields.get(index).ratio() != null;
    }

    private BigDecimal ratio(Field field, List<BigDecimal> values) {
        BigDecimal above = values.get(names.indexOf(field.ratio().get(0)));
        BigDecimal below = values.get(names.indexOf(field.ratio().get(1)));
        boolean enough = below.signum() > 0 && (field.atLeast() == null || below.compareTo(field.atLeast()) >= 0);
        return enough ? above.divide(below, field.digits(), RoundingMode.HALF_UP) : null;
    }

    private void addRatiosToTotal(List<BigDecimal> values, int sign) {
        for (int i = 0; i < values.size(); i++) {
            if (isRatio(i) && fields.get(i).weight() != null && values.get(i) != null) {
                BigDecimal term = fields.get(i).weight().multiply(values.get(i)).multiply(BigDecimal.valueOf(sign));
                values.set(0, values.get(0).add(term).setScale(values.get(0).scale(), RoundingMode.DOWN));
            }
        }
    }

    private static List<BigDecimal> checked(Bytes group, List<BigDecimal> values) {
        for (BigDecimal value : values) {
            if (value != null && value.unscaledValue().abs().compareTo(RANGE_END) >= 0) {
                throw new ShardMismatchException("the sum of the group '" + group + "' is beyond its field's range");
            }
        }
        return values;
    }
}
