package io.rankboard.client;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.rankboard.client.Feeder.Event;
import io.rankboard.client.error.ShardMismatchException;
import io.rankboard.client.lettuce.LettuceDriver;
import io.rankboard.testkit.Proxy;
import io.rankboard.testkit.Scores;
import io.rankboard.testkit.Server;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class FeederTest {
    @AutoClose
    private final Server server = Server.start();

    @AutoClose
    private final Proxy proxy = new Proxy(server);

    @AutoClose
    private final Rankboard rankboard = Rankboard.on(LettuceDriver.connect(proxy.url()));

    private final Board board = rankboard.create("lb", 3, Definition.of());

    @Test
    void eachEventCountsOnceThroughLostRepliesAndShardsThatGoBack() {
        Random random = new Random(5);
        List<Event> log = new ArrayList<>();
        Map<String, String> expected = new TreeMap<>();
        long end = 1;
        for (int i = 0; i < 20_000; i++) {
            // Positions have gaps, and some events share one.
            end += random.nextInt(3);
            String member = "m" + random.nextInt(50);
            log.add(new Event(end, Write.ofEvent(Write.incr(member, i).toEvent())));
            expected.merge(member, "" + i, (a, b) -> "" + (Long.parseLong(a) + Long.parseLong(b)));
        }
        Feeder feeder = board.feeder("log");
        board.keys().forEach(key -> server.call("COPY", key, "backup-" + key));
        for (int step = 0; feeder.position() < end; step++) {
            String key = board.keys().get(random.nextInt(3));
            switch (step < 40 ? random.nextInt(5) : -1) {
                case 0 -> server.call("COPY", key, "backup-" + key, "REPLACE");
                case 1 -> server.call("COPY", "backup-" + key, key, "REPLACE");
                case 2 -> proxy.loseReplyTo("RANK.FEED");
                default -> {}
            }
            long from = feeder.position();
            long to = Math.min(end, from + 1 + random.nextInt(2_000));
            List<Event> events = log.stream()
                    .filter(event -> event.position() > from && event.position() <= to)
                    .toList();
            assertEquals(List.of(), feeder.send(from, to, events).failures());
        }
        assertTrue(proxy.hasStruck());
        assertFalse(feeder.wasOvertaken());
        Map<String, String> found = new TreeMap<>();
        board.keys().forEach(key -> found.putAll(Scores.of(server, key)));
        assertEquals(expected, found);
        assertEquals(List.of("" + end, "" + end, "" + end), board.positions("log"));
    }

    @Test
    void aBadEventIsReportedAndPassedOver() {
        Feeder first = board.feeder("first");
        Feeder second = board.feeder("second");
        List<Event> events = List.of(new Event(1, Write.incr("ann", 2)), new Event(2, Write.incr("bo", 0.5)));
        List<Feeder.Report> reports = Feeder.sendAll(
                List.of(new Feeder.Batch(first, 0, 1, events.subList(0, 1)), new Feeder.Batch(second, 0, 5, events)));
        assertEquals(Set.of(), reports.get(0).others().keySet());
        assertEquals(Set.of(1), reports.get(1).others().keySet());
        assertTrue(reports.get(1).others().get(1).error().isPresent());
        assertEquals(List.of(1L, 5L), List.of(first.position(), second.position()));
        assertEquals("[1 ann 4]", board.top(5).toString());
    }

    @Test
    void ofTwoFeedersOnOneSourceTheSecondLearnsOfTheFirst() {
        List<Feeder> feeders = List.of(board.feeder("log"), board.feeder("log"));
        feeders.forEach(feeder -> feeder.send(0, 1, List.of(new Event(1, Write.incr("ann", 1)))));
        assertEquals(
                List.of(false, true), feeders.stream().map(Feeder::wasOvertaken).toList());
        assertEquals("[1 ann 1]", board.top(1).toString());
        assertEquals(Set.of("log"), board.sources());
    }

    @Test
    void positionsThatMakeNoSenseAreRefused() {
        Feeder feeder = board.feeder("log");
        Write write = Write.incr("ann", 1);
        assertThrows(IllegalArgumentException.class, () -> feeder.send(1, 2, List.of(new Event(1, write))));
        assertThrows(IllegalArgumentException.class, () -> feeder.send(0, 2, List.of(new Event(3, write))));
        feeder.send(4, 5, List.of(new Event(5, write)));
        assertEquals(0, feeder.furthest() + board.count());
        server.call("RANK.FEED", "lb:1", "SOURCE", "log", 0, "1700-3", 0);
        assertThrows(ShardMismatchException.class, feeder::refresh);
    }
}
