package io.rankboard.flink;

import io.rankboard.client.Board;
import io.rankboard.client.Fed;
import io.rankboard.client.Feeder;
import io.rankboard.client.Feeder.Event;
import io.rankboard.client.Rankboard;
import io.rankboard.client.Result;
import io.rankboard.client.Schema;
import io.rankboard.client.error.MissingBoardException;
import io.rankboard.client.error.RankboardException;
import io.rankboard.client.error.UnconfirmedException;
import io.rankboard.client.lettuce.LettuceDriver;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gets events into the board, and waits through an outage until the task is cancelled. */
final class Delivery implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Delivery.class);
    /** Events in one round, which bounds the memory that they take unpacked. */
    private static final int SLICE = 5_000;

    private static final Duration TIMEOUT = Duration.ofSeconds(10);
    private static final Duration CONFIRMATION = Duration.ofSeconds(2);
    private static final long PAUSE_MS = 200;

    private final Settings settings;
    private final Start start;
    private final Counter refused;
    private final Counter missed;
    private final Warnings outages = new Warnings(LOG);
    private final Warnings refusals = new Warnings(LOG);
    private Rankboard rankboard;
    private Board board;
    private String firstRefusal;

    Delivery(Settings settings, Start start, MetricGroup metrics) {
        this.settings = settings;
        this.start = start;
        this.refused = metrics.counter("refusedEvents");
        this.missed = metrics.counter("missedEvents");
    }

    Schema schema() throws InterruptedException {
        return persist(this::board).schema();
    }

    /** A feeder that has just asked for its positions. */
    Feeder feeder(String source, boolean confirmed) throws InterruptedException {
        int replicas = confirmed ? settings.replicas() : 0;
        return persist(() -> board().confirmedBy(replicas, CONFIRMATION).feeder(source));
    }

    /** Fails the job if the board is not as far as the oldest position that it can still be fed from. */
    void requireKept(Feeder feeder, Lane floor) {
        if (feeder.position() < floor.position()) {
            throw BoardOutOfStepException.lost(
                    settings.board(),
                    "its source '" + floor.source() + "' is back at " + feeder.position() + ", from "
                            + floor.position());
        }
    }

    void requireNotPast(Feeder feeder, Lane lane) {
        if (feeder.furthest() > lane.position()) {
            throw BoardOutOfStepException.ahead(settings.board(), lane.source(), feeder.furthest(), lane.position());
        }
    }

    /** Brings every shard to the position {@code to}. The log has all the events after the floor. */
    void deliver(Feeder feeder, Lane floor, EventLog log, long to) throws IOException, InterruptedException {
        long refusedBefore = refused.getCount();
        boolean arrived = false;
        while (!arrived) {
            requireKept(feeder, floor);
            // A board that is there already is still asked, as it may not have been confirmed.
            long from = Math.min(feeder.position(), to);
            long until = Math.min(to, Math.max(from, log.start()) + SLICE);
            List<Event> events = log.read(from, until);
            Feeder.Report report = feeder.send(from, until, events);
            report.others().forEach((index, result) -> note(events.get(index), result));
            if (!report.failures().isEmpty()) {
                report.failures().forEach(this::requirePassing);
                pause(report.failures().get(0));
            }
            arrived = report.failures().isEmpty() && feeder.position() >= to;
        }
        // Whatever got these past the writer's check may well hold of all the events to come.
        if (refused.getCount() > refusedBefore && !settings.skipsBadEvents()) {
            throw BoardOutOfStepException.refused(settings.board(), refused.getCount() - refusedBefore, firstRefusal);
        }
    }

    private void note(Event event, Result<Fed> result) {
        if (result.error().isPresent()) {
            refused.inc();
            Supplier<String> why =
                    () -> event.write() + ": " + result.error().get().getMessage();
            firstRefusal = firstRefusal != null ? firstRefusal : why.get();
            refusals.warn(() -> "The board '" + settings.board() + "' refused " + why.get());
        } else if (!result.get().missed().isEmpty()) {
            missed.inc();
            refusals.warn(
                    () -> event.write() + " came too late for " + result.get().missed() + " of the board '"
                            + settings.board() + "'. With amend() it would have counted there.");
        }
    }

    private Board board() {
        if (rankboard == null) {
            rankboard = Rankboard.on(LettuceDriver.connect(settings.url())).withTimeouts(TIMEOUT, TIMEOUT);
        }
        if (board == null) {
            board = start != Start.CREATE || settings.definition() == null
                    ? rankboard.open(settings.board(), settings.shards())
                    : rankboard.create(settings.board(), settings.shards(), settings.definition());
        }
        return board;
    }

    private <T> T persist(Supplier<T> attempt) throws InterruptedException {
        while (true) {
            try {
                return attempt.get();
            } catch (RankboardException error) {
                requirePassing(error);
                pause(error);
            }
        }
    }

    private void requirePassing(RankboardException error) {
        if (error instanceof MissingBoardException && (start == Start.RESUME || board != null)) {
            throw BoardOutOfStepException.lost(settings.board(), error.getMessage());
        }
        boolean awaited = error instanceof MissingBoardException && start == Start.AWAIT;
        if (!awaited && !error.mayPass()) {
            throw error;
        }
    }

    private void pause(RankboardException error) throws InterruptedException {
        Thread.sleep(PAUSE_MS);
        outages.warn(() -> "Waiting for the board '" + settings.board() + "': " + error.getMessage()
                + (error instanceof UnconfirmedException ? ". A server without replicas needs confirmedBy(0)." : ""));
    }

    @Override
    public void close() {
        if (rankboard != null) {
            rankboard.close();
        }
    }
}
