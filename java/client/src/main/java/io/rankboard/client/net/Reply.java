package io.rankboard.client.net;

import io.rankboard.client.error.RankboardException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** A reply in either protocol. If it is an error, reading it throws that. */
public final class Reply {
    private final Object value;
    private final boolean resent;

    Reply(Object value) {
        this(value, false);
    }

    Reply(Object value, boolean resent) {
        this.value = value;
        this.resent = resent;
    }

    /** Whether an earlier attempt, whose reply was lost, may have run too. */
    public boolean wasResent() {
        return resent;
    }

    /** The error that it is, or null. */
    public RankboardException error() {
        return value instanceof RankboardException error ? error : null;
    }

    /** Itself, unless it is an error. */
    public Reply check() {
        if (value instanceof RankboardException error) {
            throw error;
        }
        return this;
    }

    public boolean isNil() {
        return check().value == null;
    }

    public boolean isList() {
        return check().value instanceof List;
    }

    /** Nil reads as 0. */
    public long number() {
        return isNil() ? 0 : value instanceof Long number ? number : Long.parseLong(text());
    }

    /** Nil reads as null. */
    public byte[] bytes() {
        return check().value instanceof Long number
                ? number.toString().getBytes(StandardCharsets.UTF_8)
                : (byte[]) value;
    }

    /** Nil reads as null. */
    public String text() {
        return isNil() ? null : new String(bytes(), StandardCharsets.UTF_8);
    }

    /** Nil reads as empty. */
    public <T> List<T> list(Function<Reply, T> read) {
        List<T> items = new ArrayList<>();
        if (!isNil()) {
            for (Object item : (List<?>) value) {
                items.add(read.apply(new Reply(item)));
            }
        }
        return items;
    }

    public List<Reply> items() {
        return list(item -> item);
    }

    public Reply item(int index) {
        return new Reply(((List<?>) check().value).get(index));
    }

    public Map<String, Reply> map() {
        List<Reply> items = items();
        Map<String, Reply> map = new LinkedHashMap<>();
        for (int i = 0; i + 1 < items.size(); i += 2) {
            map.put(items.get(i).text(), items.get(i + 1));
        }
        return map;
    }

    /** Looks up the entries of a map, and gives nil for one that it lacks. */
    public Function<String, Reply> entries() {
        Map<String, Reply> map = map();
        return name -> map.getOrDefault(name, new Reply(null));
    }
}
