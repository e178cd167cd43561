package io.rankboard.spring;

import io.rankboard.client.Definition;
import io.rankboard.client.Schema;
import io.rankboard.client.TieBreak;
import io.rankboard.client.Ties;
import io.rankboard.client.Unit;
import java.time.DayOfWeek;
import java.time.Duration;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.boot.convert.DurationUnit;
import org.springframework.util.Assert;

/** One entry of {@code rankboard.boards}: the options of {@code RANK.CREATE}. Null leaves one to the server. */
public record BoardProperties(
        String name,
        int shards,
        @DefaultValue List<FieldProperties> fields,
        TieBreak tieBreak,
        Ties ties,
        @DefaultValue List<String> groups,
        @DefaultValue List<String> totals,
        @DefaultValue List<Period> periods,
        @DefaultValue List<Period> autoSnapshots,
        @DefaultValue List<Window> rolling,
        boolean noAll,
        ZoneId zone,
        String dayStart,
        DayOfWeek weekStart,
        @DurationUnit(ChronoUnit.SECONDS) Duration late,
        @DurationUnit(ChronoUnit.SECONDS) Duration memberTtl,
        @DurationUnit(ChronoUnit.SECONDS) Duration dedup,
        Long maxLength,
        Long alertTop,
        Long alertJump) {

    /** A kind of period or automatic snapshot, with how many are kept and how many rows of each. */
    public record Period(Unit unit, Long keep, Long top) {
        public Period {
            Assert.notNull(unit, "a period or snapshot needs a unit");
        }

        private Definition addTo(Definition definition, String keyword) {
            List<String> words = new ArrayList<>(definition.words());
            words.addAll(List.of(keyword, unit.name()));
            words.addAll(keep == null ? List.of() : List.of("KEEP", keep.toString()));
            words.addAll(top == null ? List.of() : List.of("TOP", top.toString()));
            return Definition.of(words.toArray(String[]::new));
        }

        private boolean isIn(List<Schema.Period> actual) {
            return actual.stream()
                    .anyMatch(other -> unit == other.unit() && agrees(keep, other.keep()) && agrees(top, other.top()));
        }
    }

    /** A rolling window over the last few units. */
    public record Window(int last, Unit unit) {
        public Window {
            Assert.isTrue(last > 0 && unit != null, "a rolling window is written as {last: 7, unit: day}");
        }

        private String view() {
            return unit.name().toLowerCase(Locale.ROOT) + ":last" + last;
        }
    }

    public BoardProperties {
        Assert.hasText(name, "a board needs a name");
        Assert.isTrue(shards >= 0 && shards <= 16_384, "shards must be 1 to 16384, or 0 for a board of one key");
        Assert.isTrue(
                dayStart == null || dayStart.matches("([01]\\d|2[0-3]):[0-5]\\d"),
                "day-start must be like \"18:00\", with the quotes, as YAML reads a bare 18:00 as a number");
        Assert.isTrue(
                weekStart == null || weekStart == DayOfWeek.MONDAY || weekStart == DayOfWeek.SUNDAY,
                "week-start must be monday or sunday");
    }

    Definition definition() {
        Definition all = Definition.of();
        for (FieldProperties field : fields) {
            all = all.field(field.field());
        }
        Set<String> everyGroup = new LinkedHashSet<>(groups);
        everyGroup.addAll(totals);
        for (String group : everyGroup) {
            all = totals.contains(group) ? all.groupWithTotals(group) : all.group(group);
        }
        for (Period period : periods) {
            all = period.addTo(all, "PERIOD");
        }
        for (Period snapshot : autoSnapshots) {
            all = snapshot.addTo(all, "AUTOSNAP");
        }
        for (Window window : rolling) {
            all = all.rolling(window.last, window.unit);
        }
        all = with(all, Definition::tieBreak, tieBreak);
        all = with(all, Definition::ties, ties);
        all = with(all, Definition::zone, zone);
        all = with(all, Definition::dayStart, dayStart == null ? null : LocalTime.parse(dayStart));
        all = with(all, Definition::weekStart, weekStart);
        all = with(all, Definition::late, late);
        all = with(all, Definition::memberTtl, memberTtl);
        all = with(all, Definition::dedup, dedup);
        all = with(all, Definition::maxLength, maxLength);
        all = with(all, Definition::alertTop, alertTop);
        all = with(all, Definition::alertJump, alertJump);
        return noAll ? all.noAll() : all;
    }

    private static <T> Definition with(Definition definition, BiFunction<Definition, T, Definition> option, T value) {
        return value == null ? definition : option.apply(definition, value);
    }

    /** The keys that an existing board does not follow, among those that {@code RANK.CREATE} lets pass. */
    List<String> unmetBy(Schema board) {
        Map<String, Boolean> met = new TreeMap<>();
        met.put(
                "fields",
                fields.stream().allMatch(field -> board.fields().stream().anyMatch(field::isMetBy)));
        met.put("groups", board.groups().containsAll(groups));
        met.put("totals", board.totals().containsAll(totals));
        met.put("periods", periods.stream().allMatch(period -> period.isIn(board.periods())));
        met.put("auto-snapshots", autoSnapshots.stream().allMatch(period -> period.isIn(board.autoSnapshots())));
        met.put("rolling", rolling.stream().map(Window::view).allMatch(board.windows()::contains));
        met.put("late", agrees(late, board.late()));
        met.put("member-ttl", agrees(memberTtl, board.memberTtl()));
        met.put("dedup", agrees(dedup, board.dedup()));
        met.put("max-length", agrees(maxLength, board.maxLength()));
        met.put("alert-top", agrees(alertTop, setting(board, "ALERTTOP")));
        met.put("alert-jump", agrees(alertJump, setting(board, "ALERTJUMP")));
        return met.keySet().stream().filter(key -> !met.get(key)).toList();
    }

    private static long setting(Schema board, String keyword) {
        Stream<String> from = board.definition().words().stream().dropWhile(word -> !word.equals(keyword));
        return from.filter(word -> word.matches("\\d{1,18}"))
                .findFirst()
                .map(Long::valueOf)
                .orElse(0L);
    }

    private static boolean agrees(Object declared, Object actual) {
        return declared == null || declared.equals(actual);
    }
}
