package io.rankboard.client;

import io.rankboard.client.net.Call;
import io.rankboard.client.net.Command;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;

/**
 * One write, which its methods change in place. An increment has an ID of its own from the start, so the same object
 * counts once however often it is sent within the board's {@code DEDUP} time. Make a new one for each event.
 */
public final class Write {
    private static final long ID_PREFIX = new SecureRandom().nextLong();
    private static final AtomicLong ID_COUNT = new AtomicLong(new SecureRandom().nextLong());

    /** The command that a write stands for. */
    public enum Verb {
        INCR,
        SET,
        REM;

        final byte[] word = Bytes.raw(name());
    }

    final Verb verb;
    final byte[] member;
    /** The values and then the options, apart from the ID. */
    final List<byte[]> words = new ArrayList<>(6);

    byte[] ownId;
    private boolean hasFreshId;
    private final long freshId;
    private boolean conditional;
    private boolean versioned;
    private boolean needsMember;

    /** What makes a repeat harmless. */
    private enum Safeguard {
        ID,
        VERSION,
        SAME_RESULT,
        /** Its effect depends on the member's other writes. */
        NONE
    }

    Write(Verb verb, byte[] member) {
        this.verb = verb;
        this.member = member;
        this.hasFreshId = verb == Verb.INCR;
        this.freshId = hasFreshId ? ID_COUNT.getAndIncrement() : 0;
    }

    /** Adds to the fields in order. A {@code BigDecimal} or an integer is exact. */
    public static Write incr(CharSequence member, Number... values) {
        return new Write(Verb.INCR, Bytes.raw(member)).add((Object[]) values);
    }

    public static Write incr(CharSequence member, Map<String, ? extends Number> fields) {
        return incr(member).fields(fields);
    }

    /** Replaces the fields in order. With no values, it changes only metadata, groups or the deadline. */
    public static Write set(CharSequence member, Number... values) {
        return new Write(Verb.SET, Bytes.raw(member)).add((Object[]) values);
    }

    public static Write set(CharSequence member, Map<String, ? extends Number> fields) {
        return set(member).fields(fields);
    }

    /** Removes the member from the open views. */
    public static Write remove(CharSequence member) {
        return new Write(Verb.REM, Bytes.raw(member));
    }

    public Verb verb() {
        return verb;
    }

    public Bytes member() {
        return new Bytes(member);
    }

    public boolean hasVersion() {
        return versioned;
    }

    /** Uses the event's own ID, so that it also counts once when another process repeats it. */
    public Write id(CharSequence id) {
        ownId = Bytes.raw(id);
        return this;
    }

    /** Saves the server the ID's memory. After a lost reply, the write's fate is then unknown. */
    public Write withoutId() {
        ownId = null;
        hasFreshId = false;
        return this;
    }

    /** The event's time, which chooses its periods and is its tie time. */
    public Write at(Instant time) {
        return add("AT", time(time));
    }

    public Write view(String view) {
        return add("VIEW", view);
    }

    /** Lets it change frozen views. */
    public Write amend() {
        return add("AMEND");
    }

    /** Lets a set go to every open view. */
    public Write allViews() {
        return add("ALLVIEWS");
    }

    /** Lets a set through only where it is better. */
    public Write best() {
        return add("BEST");
    }

    /** Replaces one field while an increment adds to others. */
    public Write alsoSet(String field, Number value) {
        return add("SET", field, value);
    }

    /** Refuses an increment that a cap would cut. */
    public Write noPartial() {
        return add("NOPARTIAL");
    }

    public Write meta(CharSequence meta) {
        return add("META", meta);
    }

    /** Puts the member in a group; an empty value takes it out. */
    public Write in(String group, CharSequence value) {
        return add("IN", group, value);
    }

    public Write expireAfter(Duration time) {
        return add("PX", time.toMillis());
    }

    public Write keepTtl() {
        return add("KEEPTTL");
    }

    public Write persist() {
        return add("PERSIST");
    }

    /** Acts only if this number, counted from 1, is above the member's. */
    public Write version(long version) {
        versioned = true;
        return add("VERSION", version);
    }

    public Write ifAbsent() {
        conditional = true;
        return add("NX");
    }

    public Write ifPresent() {
        needsMember = true;
        return add("XX");
    }

    /** Acts only if the fields, without the total and the ratios, have these values. */
    public Write ifEqual(Number... values) {
        conditional = true;
        return add("IFEQ").add((Object[]) values);
    }

    private Write fields(Map<String, ? extends Number> fields) {
        add("FIELDS", fields.size());
        fields.forEach(this::add);
        return this;
    }

    private Write add(Object... more) {
        for (Object word : more) {
            words.add(Bytes.raw(word instanceof CharSequence text ? text : word.toString()));
        }
        return this;
    }

    /** Milliseconds are the cheaper to print and parse, but lose microseconds. */
    static Object time(Instant time) {
        return time.getNano() % 1_000_000 == 0 ? time.toEpochMilli() : time;
    }

    /** Under a source's position, an ID that we made would only take memory. */
    private byte[] id(boolean positioned) {
        if (ownId != null || !hasFreshId || positioned) {
            return ownId;
        }
        return ByteBuffer.allocate(16).putLong(ID_PREFIX).putLong(freshId).array();
    }

    Command command(String key) {
        byte[] id = id(false);
        return Command.of("RANK." + verb, key, member)
                .addAll(words)
                .addIf(id != null, "ID", id)
                .add("NOMKBOARD");
    }

    void addTo(Command feed, boolean positioned) {
        byte[] id = id(positioned);
        feed.add(words.size() + (id == null ? 2 : 4), verb.word, member)
                .addAll(words)
                .addIf(id != null, "ID", id);
    }

    /**
     * For how long each of these writes may be sent again after a lost reply, where IDs last for {@code dedup}. A
     * member's writes must all be safe in one way: a repeated set would wipe out the increment after it, which would
     * then be dropped as a duplicate.
     */
    static List<Duration> repeatTimes(List<Write> writes, Duration dedup) {
        Map<Bytes, Safeguard> seen = new HashMap<>();
        Set<Bytes> mixed = new HashSet<>();
        for (Write write : writes) {
            Safeguard other = seen.put(write.member(), write.safeguard());
            if (other != null && (other != write.safeguard() || other == Safeguard.NONE)) {
                mixed.add(write.member());
            }
        }
        return writes.stream()
                .map(write -> mixed.contains(write.member()) ? Duration.ZERO : write.repeatableFor(dedup))
                .toList();
    }

    private Safeguard safeguard() {
        if (conditional || needsMember) {
            return Safeguard.NONE;
        } else if (verb == Verb.INCR || ownId != null && !versioned) {
            return Safeguard.ID;
        }
        return versioned ? Safeguard.VERSION : Safeguard.SAME_RESULT;
    }

    private Duration repeatableFor(Duration dedup) {
        if (verb != Verb.INCR && !conditional) {
            return Call.FOR_EVER;
        }
        // The other half is for the last attempt to get there.
        return ownId != null || hasFreshId ? dedup.dividedBy(2) : Duration.ZERO;
    }

    /** Its words, as an event of {@code RANK.FEED} under a source has them. {@link #ofEvent} undoes this. */
    public List<Bytes> toEvent() {
        Command event = Command.of();
        addTo(event, true);
        return event.words().stream().skip(1).map(Bytes::new).toList();
    }

    /** A write for a {@link Feeder}, from the words of {@link #toEvent}. Elsewhere it is never sent twice. */
    public static Write ofEvent(List<? extends CharSequence> event) {
        Write write = new Write(Verb.valueOf(event.get(0).toString()), Bytes.raw(event.get(1))).withoutId();
        write.conditional = true;
        event.subList(2, event.size()).forEach(word -> write.words.add(Bytes.raw(word)));
        return write;
    }

    @Override
    public String toString() {
        return String.join(" ", toEvent());
    }
}
