package io.rankboard.spring;

import io.rankboard.client.Rankboard;
import io.rankboard.client.error.UnreachableException;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.springframework.context.SmartLifecycle;

/** The boards under {@code rankboard.boards}. They can be fetched at any time, whether or not the server is there. */
public final class Leaderboards implements SmartLifecycle, AutoCloseable {
    /** Lettuce now and then reports a refused login as a closed connection, which would pass for an outage. */
    private static final int FIRST_ATTEMPTS = 3;

    final Workers readers;
    final Workers writers;
    final AnswerCache cache;
    private final RankboardProperties settings;
    private final Map<String, Leaderboard> boards = new LinkedHashMap<>();
    private final ScheduledExecutorService setup = Executors.newSingleThreadScheduledExecutor(Workers.threads("setup"));
    private volatile Future<?> retries;

    Leaderboards(Rankboard client, RankboardProperties settings) {
        this.settings = settings;
        readers = new Workers(
                "reads", settings.reads().threads(), settings.reads().queue());
        writers = new Workers(
                "writes", settings.writes().threads(), settings.writes().queue());
        cache = new AnswerCache(readers, settings.reads().timeout(), settings.cache());
        Clients clients = Clients.of(client, settings);
        for (BoardProperties board : settings.boards()) {
            Monitor monitor = new Monitor(board.name());
            Opener opener = new Opener(board, settings.create(), clients, setup, monitor);
            boards.put(board.name(), new Leaderboard(board.name(), opener, monitor, cache, writers, settings));
        }
    }

    /** Throws {@code IllegalArgumentException} if no board of this name is declared. */
    public Leaderboard get(String name) {
        Leaderboard board = boards.get(name);
        if (board == null) {
            throw new IllegalArgumentException("rankboard.boards has no '" + name + "', only " + boards.keySet());
        }
        return board;
    }

    public Collection<Leaderboard> all() {
        return Collections.unmodifiableCollection(boards.values());
    }

    /** Opens the boards. A mistake in the settings stops the application, and an outage does not. */
    @Override
    public void start() {
        long deadline = Workers.deadline(settings.startupTimeout());
        for (Leaderboard board : all()) {
            for (int i = 0; i < FIRST_ATTEMPTS && !board.opener.isOpen(); i++) {
                try {
                    Workers.await(board.opener.attempt(), deadline, () -> new UnreachableException("no answer yet"));
                } catch (RuntimeException error) {
                    if (!Opener.mayPass(error)) {
                        throw board.opener.mistake(error);
                    }
                }
            }
        }
        if (!isRunning()) {
            retries = setup.scheduleWithFixedDelay(
                    () -> all().forEach(board -> board.opener.attempt()), 1, 1, TimeUnit.SECONDS);
        }
    }

    @Override
    public void stop() {
        Future<?> running = retries;
        retries = null;
        if (running != null) {
            running.cancel(false);
        }
    }

    @Override
    public boolean isRunning() {
        return retries != null;
    }

    /** After the connection factory, and before the web server and message listeners. */
    @Override
    public int getPhase() {
        return 1;
    }

    @Override
    public void close() {
        setup.shutdownNow();
        readers.close();
        writers.close();
    }
}
