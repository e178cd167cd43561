package io.rankboard.connect;

import io.rankboard.client.Definition;
import io.rankboard.client.lettuce.LettuceDriver;
import java.time.Duration;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.apache.kafka.common.config.AbstractConfig;
import org.apache.kafka.common.config.Config;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigDef.Importance;
import org.apache.kafka.common.config.ConfigDef.Range;
import org.apache.kafka.common.config.ConfigDef.Type;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.config.ConfigValue;
import org.apache.kafka.common.config.types.Password;

/** A connector's configuration, parsed. */
final class Settings {
    static final String PREFIX = "rankboard.";
    static final String URL = PREFIX + "url";
    static final String BOARD = PREFIX + "board";
    static final String SHARDS = PREFIX + "shards";
    static final String DEFINITION = PREFIX + "definition";
    static final String OPERATION = PREFIX + "operation";
    static final String MEMBER = PREFIX + "member";
    static final String VALUES = PREFIX + "values";
    static final String GROUPS = PREFIX + "groups";
    static final String METADATA = PREFIX + "metadata";
    static final String TIME = PREFIX + "time";
    static final String VIEW = PREFIX + "view";
    static final String TOMBSTONES = PREFIX + "tombstones";
    static final String LATE = PREFIX + "late";
    static final String EXPIRED = PREFIX + "expired";
    static final String SOURCE_PREFIX = PREFIX + "source.prefix";
    static final String REPLICAS = PREFIX + "replicas";
    static final String TIMEOUT = PREFIX + "timeout.ms";
    static final String KAFKA = PREFIX + "kafka.";
    static final String BOOTSTRAP = KAFKA + "bootstrap.servers";

    static final String ALL_VIEWS = "*";
    private static final Object REQUIRED = ConfigDef.NO_DEFAULT_VALUE;

    static final ConfigDef DEFINITIONS = new ConfigDef();

    static {
        define(URL, Type.PASSWORD, REQUIRED, parsedBy(LettuceDriver::checkUrl), "The server, Sentinels or cluster.");
        define(BOARD, Type.STRING, REQUIRED, new ConfigDef.NonEmptyString(), "The board's name.");
        define(BOOTSTRAP, Type.STRING, REQUIRED, new ConfigDef.NonEmptyString(), "The topics' brokers.");
        define(MEMBER, Type.STRING, REQUIRED, parsedBy(Term::path), "The member's path, such as value.seller or key.");
        define(VALUES, Type.STRING, "", parsedBy(Term::values), "Paths or numbers, in order or as field=path.");
        define(SHARDS, Type.INT, 0, Range.between(0, 16_384), "The number of shards, or 0 for a board of one key.");
        define(DEFINITION, Type.STRING, null, null, "The options of RANK.CREATE, if the sink may create the board.");
        define(OPERATION, Type.STRING, "increment", oneOf(Operation.class), "What each record does.");
        define(GROUPS, Type.STRING, "", parsedBy(Term::groups), "A list of group=path.");
        define(METADATA, Type.STRING, "", parsedBy(Term::optionalPath), "The path of the member's metadata.");
        define(TIME, Type.STRING, "timestamp", parsedBy(Term::optionalPath), "The time's path; empty means now.");
        define(VIEW, Type.STRING, "", null, "The only view to write to, or * to set values in every open view.");
        define(TOMBSTONES, Type.STRING, "auto", oneOf(Tombstones.class), "What a record without a value does.");
        define(LATE, Type.STRING, "warn", oneOf(Late.class), "What to do when a record's period is frozen.");
        define(EXPIRED, Type.STRING, "fail", oneOf(Expired.class), "What to do when needed records are gone.");
        define(SOURCE_PREFIX, Type.STRING, "", null, "Goes before topic-partition in the names of the sources.");
        define(REPLICAS, Type.INT, 0, Range.atLeast(0), "How many replicas must confirm each batch.");
        define(TIMEOUT, Type.INT, 10_000, Range.between(1, 60_000), "How long to wait for a reply or for replicas.");
    }

    enum Operation {
        INCREMENT,
        SET,
        BEST,
        REMOVE
    }

    enum Tombstones {
        AUTO,
        IGNORE,
        REMOVE,
        REPORT
    }

    enum Late {
        WARN,
        AMEND,
        REPORT
    }

    enum Expired {
        FAIL,
        SKIP
    }

    final Password url;
    final String board;
    final int shards;
    /** Null if the board must exist. */
    final Definition definition;

    final Operation operation;
    final Term member;
    final List<Term> values;
    final List<Term> groups;
    /** Null if there is none, like the time. */
    final Term metadata;

    final Term time;
    final String view;
    /** Never {@code AUTO}. */
    final Tombstones tombstones;

    final Late late;
    final Expired expired;
    final String sourcePrefix;
    final int replicas;
    final Duration timeout;
    final Map<String, Object> kafka;
    final String consumerGroup;
    final boolean tolerant;

    private Settings(Map<String, String> given) {
        AbstractConfig config = new AbstractConfig(DEFINITIONS, given, false);
        url = config.getPassword(URL);
        board = config.getString(BOARD);
        shards = config.getInt(SHARDS);
        definition = config.getString(DEFINITION) == null ? null : Definition.parse(config.getString(DEFINITION));
        operation = choice(Operation.class, config.getString(OPERATION));
        member = Term.path(config.getString(MEMBER));
        values = Term.values(config.getString(VALUES));
        groups = Term.groups(config.getString(GROUPS));
        metadata = Term.optionalPath(config.getString(METADATA));
        time = Term.optionalPath(config.getString(TIME));
        view = config.getString(VIEW);
        Tombstones chosen = choice(Tombstones.class, config.getString(TOMBSTONES));
        boolean mirrors = member.isInKey() && (operation == Operation.SET || operation == Operation.REMOVE);
        tombstones = chosen != Tombstones.AUTO ? chosen : mirrors ? Tombstones.REMOVE : Tombstones.IGNORE;
        late = choice(Late.class, config.getString(LATE));
        expired = choice(Expired.class, config.getString(EXPIRED));
        sourcePrefix = config.getString(SOURCE_PREFIX);
        replicas = config.getInt(REPLICAS);
        timeout = Duration.ofMillis(config.getInt(TIMEOUT));
        kafka = config.originalsWithPrefix(KAFKA);
        consumerGroup = given.getOrDefault("consumer.override.group.id", "connect-" + given.get("name"));
        tolerant = "all"
                .equalsIgnoreCase(String.valueOf(given.get("errors.tolerance")).strip());
    }

    static Settings of(Map<String, String> given) {
        for (ConfigValue value : validate(given).configValues()) {
            if (!value.errorMessages().isEmpty()) {
                throw new ConfigException(value.errorMessages().get(0));
            }
        }
        return new Settings(given);
    }

    static Config validate(Map<String, String> given) {
        Map<String, ConfigValue> results = new LinkedHashMap<>(DEFINITIONS.validateAll(given));
        BiConsumer<String, String> refuse =
                (name, why) -> results.computeIfAbsent(name, ConfigValue::new).addErrorMessage(name + " " + why);
        given.forEach((name, value) -> {
            if (name.startsWith(PREFIX)
                    && !name.startsWith(KAFKA)
                    && !DEFINITIONS.names().contains(name)) {
                refuse.accept(name, "is not a setting of this connector");
            } else if (value == null && name.startsWith(PREFIX) && !name.equals(DEFINITION)) {
                refuse.accept(name, "cannot be null");
            }
        });
        if (results.values().stream().allMatch(value -> value.errorMessages().isEmpty())) {
            new Settings(given).checkTogether(refuse);
        }
        return new Config(List.copyOf(results.values()));
    }

    private void checkTogether(BiConsumer<String, String> refuse) {
        boolean hasDetails = !groups.isEmpty() || metadata != null;
        if (operation == Operation.REMOVE) {
            if (hasDetails || !values.isEmpty()) {
                refuse.accept(OPERATION, "is remove, which takes no values, groups or metadata");
            }
        } else if (values.isEmpty() && !(operation == Operation.SET && hasDetails)) {
            refuse.accept(VALUES, "is needed: give a path such as value.amount, or 1 to count the records");
        }
        if (view.equals(ALL_VIEWS) && (operation != Operation.SET || values.isEmpty())) {
            refuse.accept(VIEW, "can be * only to set values; other writes go to every open view without it");
        }
        if (tombstones == Tombstones.REMOVE && !member.isInKey()) {
            refuse.accept(TOMBSTONES, "can be remove only if " + MEMBER + " is in the key");
        }
    }

    private static void define(String name, Type type, Object standard, ConfigDef.Validator check, String help) {
        DEFINITIONS.define(name, type, standard, check, standard == REQUIRED ? Importance.HIGH : Importance.LOW, help);
    }

    private static ConfigDef.Validator parsedBy(Consumer<String> parser) {
        return (name, value) -> {
            try {
                if (value != null) {
                    parser.accept(value instanceof Password secret ? secret.value() : (String) value);
                }
            } catch (IllegalArgumentException error) {
                throw new ConfigException(name, value, error.getMessage());
            }
        };
    }

    private static ConfigDef.Validator oneOf(Class<? extends Enum<?>> kind) {
        return ConfigDef.ValidString.in(Arrays.stream(kind.getEnumConstants())
                .map(constant -> constant.name().toLowerCase(Locale.ROOT))
                .toArray(String[]::new));
    }

    private static <E extends Enum<E>> E choice(Class<E> kind, String word) {
        return Enum.valueOf(kind, word.toUpperCase(Locale.ROOT));
    }
}
