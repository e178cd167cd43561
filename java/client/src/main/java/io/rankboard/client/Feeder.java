package io.rankboard.client;

import io.rankboard.client.error.RankboardException;
import io.rankboard.client.error.ShardMismatchException;
import io.rankboard.client.net.Call;
import io.rankboard.client.net.Command;
import io.rankboard.client.net.Reply;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * Feeds a log into a board so that each event counts once. It belongs to one thread.
 *
 * <p>Every shard keeps its own position, and is sent only the events past it. So read the log from {@link #position},
 * {@link #send} what you read, and ask again whatever came of that: after a failover the position may have gone back.
 */
public final class Feeder {
    private final Keys keys;
    private final String source;
    /** Each shard's position as it was last heard. */
    private final long[] reached;
    /** Whether one of its batches may have arrived unseen. */
    private boolean inDoubt;

    private boolean overtaken;

    /** A write, and the log's position just after it. Events that share a position go in one step. */
    public record Event(long position, Write write) {}

    /** All the events that a feeder's log has after {@code from}, up to {@code to}. */
    public record Batch(Feeder feeder, long from, long to, List<Event> events) {
        public Batch {
            long last = from + 1;
            for (Event event : events) {
                if (event.position < last || event.position > to) {
                    throw new IllegalArgumentException(
                            "the events' positions must be in order, after " + from + " and up to " + to);
                }
                last = event.position;
            }
            if (from < 0 || to < from) {
                throw new IllegalArgumentException("a batch cannot go from " + from + " to " + to);
            }
        }
    }

    /**
     * What came of a batch. It has arrived if there are no failures and {@link Feeder#position} has reached its end.
     *
     * @param others the events that were not simply applied, by their index. One that is an error has been passed
     *     over. Those whose reply was lost are not listed.
     * @param failures why some shards did not take their share, or did not confirm it
     */
    public record Report(SortedMap<Integer, Result<Fed>> others, List<RankboardException> failures) {}

    /** One {@code RANK.FEED}, and the indices of the events that it carries. */
    private record Part(int shard, List<Integer> events, Call call) {}

    Feeder(Keys keys, String source) {
        this.keys = keys;
        this.source = source;
        this.reached = new long[keys.count()];
        refresh();
    }

    /** Where to read on: the position of the shard that is furthest behind. A new source is at 0. */
    public long position() {
        return Arrays.stream(reached).min().orElseThrow();
    }

    /** The position of the shard that is furthest ahead. */
    public long furthest() {
        return Arrays.stream(reached).max().orElseThrow();
    }

    /** Whether a batch has found a shard moved on by another feeder. That is harmless only if it has the same log. */
    public boolean wasOvertaken() {
        return overtaken;
    }

    /** Asks the shards for their positions. Do so while the log is idle, to learn of lost writes. */
    public void refresh() {
        refreshAll(List.of(this));
    }

    /** Refreshes several feeders, which must come from one {@link Board} object, in one round. */
    public static void refreshAll(List<Feeder> feeders) {
        if (feeders.isEmpty()) {
            return;
        }
        Keys keys = keysOf(feeders);
        Map<Integer, List<Command>> requests = new TreeMap<>();
        for (String key : keys.all) {
            requests.put(
                    requests.size(),
                    feeders.stream()
                            .map(feeder -> Command.of("RANK.SOURCE", key, feeder.source))
                            .toList());
        }
        keys.round(requests, false).forEach((shard, replies) -> {
            for (int i = 0; i < feeders.size(); i++) {
                feeders.get(i).reached[shard] =
                        feeders.get(i).parse(replies.get(i).text());
            }
        });
    }

    private static Keys keysOf(List<Feeder> feeders) {
        Keys keys = feeders.get(0).keys;
        if (feeders.stream().anyMatch(feeder -> feeder.keys != keys)) {
            throw new IllegalArgumentException("the feeders must come from one Board object");
        }
        return keys;
    }

    public Report send(long from, long to, List<Event> events) {
        return sendAll(List.of(new Batch(this, from, to, events))).get(0);
    }

    /** Sends the batches of several feeders, which must come from one {@link Board} object, in one round. */
    public static List<Report> sendAll(List<Batch> batches) {
        if (batches.isEmpty()) {
            return List.of();
        }
        Keys keys = keysOf(batches.stream().map(Batch::feeder).toList());
        List<List<Part>> parts =
                batches.stream().map(batch -> batch.feeder.parts(batch)).toList();
        List<Call> calls = parts.stream().flatMap(List::stream).map(Part::call).toList();
        Iterator<Result<FeedReply>> replies = keys.send(calls, FeedReply::read).iterator();
        List<Report> reports = new ArrayList<>();
        for (Batch batch : batches) {
            reports.add(batch.feeder.note(parts.get(reports.size()), replies));
        }
        return reports;
    }

    private List<Part> parts(Batch batch) {
        List<Event> events = batch.events;
        List<List<Integer>> shares = keys.shareOut(events.size(), i -> events.get(i).write.member);
        List<Part> parts = new ArrayList<>();
        for (int shard = 0; shard < reached.length; shard++) {
            long at = reached[shard];
            if (at >= batch.to) {
                // It may have lost the batch since we heard, or have it from an attempt that was never confirmed.
                parts.add(part(shard, at, at, List.of(), events));
            }
            List<Integer> share = shares.get(shard);
            int start = 0;
            while (start < share.size() && events.get(share.get(start)).position <= at) {
                start++;
            }
            // A shard that is before the batch would skip events, and waits for the caller to go back.
            while (at >= batch.from && at < batch.to) {
                int end = Math.min(share.size(), start + FeedReply.EVENTS);
                long next = end == share.size() ? batch.to : events.get(share.get(end - 1)).position;
                while (end < share.size() && events.get(share.get(end)).position == next) {
                    end++;
                }
                parts.add(part(shard, at, next, share.subList(start, end), events));
                start = end;
                at = next;
            }
        }
        return parts;
    }

    private Part part(int shard, long from, long to, List<Integer> indices, List<Event> events) {
        Command feed = Command.of("RANK.FEED", keys.get(shard), "SOURCE", source, from, to, indices.size());
        indices.forEach(i -> events.get(i).write.addTo(feed, true));
        Call call = Call.write(keys.get(shard), feed, Call.FOR_EVER, reply -> from == to || !isApplied(reply));
        return new Part(shard, indices, call);
    }

    /** An applied batch has moved the position, so it was replicated whatever became of its events. */
    private static boolean isApplied(Reply reply) {
        return reply.map().get("status").text().equals("applied");
    }

    private Report note(List<Part> parts, Iterator<Result<FeedReply>> replies) {
        Report report = new Report(new TreeMap<>(), new ArrayList<>());
        for (Part part : parts) {
            try {
                FeedReply reply = replies.next().get();
                long position = parse(reply.position());
                inDoubt |= reply.resent();
                overtaken |= !reply.applied() && !inDoubt && position > reached[part.shard];
                reached[part.shard] = position;
                reply.others().forEach((index, fed) -> report.others.put(part.events.get(index), fed));
            } catch (RankboardException error) {
                inDoubt = true;
                report.failures.add(error);
            }
        }
        return report;
    }

    private long parse(String position) {
        try {
            long number = Long.parseLong(position);
            if (number >= 0 && Long.toString(number).equals(position)) {
                return number;
            }
        } catch (NumberFormatException error) {
            // It is reported below.
        }
        throw new ShardMismatchException(
                "the source '" + source + "' is at '" + position + "', which is no position of this log");
    }
}
