package io.rankboard.spring;

import java.lang.reflect.RecordComponent;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.InvalidConfigurationPropertyValueException;
import org.springframework.boot.context.properties.source.IterableConfigurationPropertySource;
import org.springframework.boot.context.properties.source.UnboundElementsSourceFilter;
import org.springframework.core.ResolvableType;
import org.springframework.core.env.Environment;

/** Refuses misspelt keys. Boot's own check lets them pass in a list within a list, such as a board's fields. */
final class KnownKeys {
    private static final ConfigurationPropertyName ROOT = ConfigurationPropertyName.of("rankboard");

    private KnownKeys() {}

    /** Like Boot's, it leaves out the process's variables, which other programs use too. */
    static void check(Environment environment) {
        for (ConfigurationPropertySource source : ConfigurationPropertySources.get(environment)) {
            if (source instanceof IterableConfigurationPropertySource names
                    && new UnboundElementsSourceFilter().apply(source)) {
                names.stream().filter(ROOT::isAncestorOf).forEach(name -> check(source.getConfigurationProperty(name)));
            }
        }
    }

    private static void check(ConfigurationProperty property) {
        ConfigurationPropertyName name = property.getName();
        ResolvableType type = ResolvableType.forClass(RankboardProperties.class);
        for (int i = 1; i < name.getNumberOfElements(); i++) {
            if (type.toClass() == List.class) {
                if (!name.isNumericIndex(i)) {
                    throw refusal(property, name.chop(i) + " is a list, so each entry starts with a dash.");
                }
                type = type.getGeneric();
                continue;
            }
            String key = name.getElement(i, ConfigurationPropertyName.Form.UNIFORM);
            List<RecordComponent> parts =
                    type.toClass().isRecord() ? Arrays.asList(type.toClass().getRecordComponents()) : List.of();
            String choice = parts.isEmpty()
                    ? name.chop(i) + " takes one value."
                    : "There is no such key. " + name.chop(i) + " takes "
                            + parts.stream().map(KnownKeys::dashed).toList() + ".";
            type = parts.stream()
                    .filter(part -> part.getName().equalsIgnoreCase(key))
                    .map(part -> ResolvableType.forType(part.getGenericType()))
                    .findFirst()
                    .orElseThrow(() -> refusal(property, choice));
        }
    }

    private static String dashed(RecordComponent part) {
        return part.getName().replaceAll("([A-Z])", "-$1").toLowerCase(Locale.ROOT);
    }

    private static RuntimeException refusal(ConfigurationProperty property, String why) {
        // The value may be a password.
        return new InvalidConfigurationPropertyValueException(property.getName().toString(), "...", why);
    }
}
