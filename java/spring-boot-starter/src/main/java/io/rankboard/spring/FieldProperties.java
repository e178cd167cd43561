package io.rankboard.spring;

import io.rankboard.client.Field;
import io.rankboard.client.Unit;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.boot.convert.DurationUnit;
import org.springframework.util.Assert;

/** One entry of a board's {@code fields}. Without a type, {@code digits} make it a decimal and a half-life a float. */
public record FieldProperties(
        String name,
        Field.Type type,
        Integer digits,
        @DefaultValue("desc") Order order,
        BigDecimal weight,
        BigDecimal cap,
        @DefaultValue("day") Unit per,
        List<String> ratio,
        BigDecimal atLeast,
        @DurationUnit(ChronoUnit.SECONDS) Duration halfLife) {

    /** Whether high or low values rank first. */
    public enum Order {
        DESC,
        ASC
    }

    public FieldProperties {
        Assert.hasText(name, "a field needs a name");
        String field = "the field '" + name + "' ";
        if (type == null) {
            type = halfLife != null ? Field.Type.FLOAT : digits != null ? Field.Type.DECIMAL : Field.Type.INT;
        }
        Assert.isTrue(digits != null || type != Field.Type.DECIMAL && ratio == null, field + "needs digits");
        Assert.isTrue(digits == null || type == Field.Type.DECIMAL, field + "has digits, but is not a decimal");
        Assert.isTrue(digits == null || digits >= 0 && digits <= 9, field + "must have 0 to 9 digits");
        Assert.isTrue(halfLife == null || type == Field.Type.FLOAT, field + "has a half-life, but is not a float");
        Assert.isTrue(ratio == null || ratio.size() == 2, field + "needs a ratio of two fields, such as [wins, games]");
        Assert.isTrue(atLeast == null || ratio != null, field + "has at-least, but is not a ratio");
    }

    Field field() {
        int decimals = digits == null ? 0 : digits;
        return new Field(name, type, decimals, order == Order.ASC, weight, cap, per, ratio, atLeast, halfLife);
    }

    /** Whether a board's field is this one, with the weight and the cap that are declared. */
    boolean isMetBy(Field actual) {
        return name.equals(actual.name())
                && same(weight, actual.weight())
                && same(cap, actual.cap())
                && (actual.cap() == null || cap == null || per == actual.capUnit());
    }

    private static boolean same(BigDecimal declared, BigDecimal actual) {
        return declared == null || declared.compareTo(actual == null ? BigDecimal.ZERO : actual) == 0;
    }
}
