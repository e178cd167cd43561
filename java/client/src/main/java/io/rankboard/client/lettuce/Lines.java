package io.rankboard.client.lettuce;

import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.api.StatefulRedisConnection;
import io.rankboard.client.error.RankboardException;
import io.rankboard.client.error.RefusedException;
import io.rankboard.client.error.UnreachableException;
import io.rankboard.client.net.Driver;
import java.time.Duration;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;

/** The connections to one node. Each request has one to itself. */
final class Lines {
    private static final int MOST = 32;

    private final String name;
    private final Supplier<StatefulRedisConnection<byte[], byte[]>> connect;
    private final Deque<Line> idle = new ConcurrentLinkedDeque<>();
    private final Semaphore permits = new Semaphore(MOST);
    private final AtomicInteger generation = new AtomicInteger();
    private volatile boolean closed;

    Lines(String name, Supplier<StatefulRedisConnection<byte[], byte[]>> connect) {
        this.name = name;
        this.connect = connect;
    }

    Driver.Link lend(Duration timeout) {
        try {
            if (!permits.tryAcquire(timeout.toNanos(), TimeUnit.NANOSECONDS)) {
                throw new UnreachableException("all " + MOST + " connections to " + name + " stayed busy");
            }
            int lentIn = generation.get();
            Line line = take(timeout);
            return line.link(sound -> {
                if (sound && lentIn == generation.get()) {
                    keep(line);
                } else {
                    line.close();
                }
                permits.release();
            });
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            throw new UnreachableException("the thread was interrupted while it connected to " + name);
        }
    }

    private void keep(Line line) {
        idle.push(line);
        if (closed) {
            forget();
        }
    }

    void close() {
        closed = true;
        forget();
    }

    /** Closes the idle connections, and those in use when they come back. */
    void forget() {
        generation.incrementAndGet();
        for (Line line = idle.poll(); line != null; line = idle.poll()) {
            line.close();
        }
    }

    /** If it fails, the permit goes back when the attempt has ended, which bounds the attempts on a hung server. */
    private Line take(Duration timeout) throws InterruptedException {
        for (Line line = idle.poll(); line != null; line = idle.poll()) {
            if (line.isUnbroken()) {
                return line;
            }
            line.close();
        }
        // To the URI that it was made with, a client connects only by blocking, for a minute by default.
        CompletableFuture<Line> attempt = CompletableFuture.supplyAsync(this::dial, task -> {
            Thread thread = new Thread(task, "rankboard-connect");
            thread.setDaemon(true);
            thread.start();
        });
        Line line = null;
        try {
            line = attempt.get(timeout.toNanos(), TimeUnit.NANOSECONDS);
            return line;
        } catch (TimeoutException late) {
            throw new UnreachableException(name + " took no connection in " + timeout.toMillis() + " ms");
        } catch (ExecutionException failed) {
            throw explain(name, failed.getCause());
        } finally {
            if (line == null) {
                attempt.whenComplete((late, error) -> {
                    // It is kept, or a handshake that is slower than the timeout would never be of use.
                    if (late != null) {
                        keep(late);
                    }
                    permits.release();
                });
            }
        }
    }

    private Line dial() {
        StatefulRedisConnection<byte[], byte[]> connection = connect.get();
        // Each exchange has its own limit, which a WAIT may put past the client's.
        connection.setTimeout(Duration.ofDays(1));
        return new Line(connection, name, true);
    }

    /** Tells a refused login, which no retry would mend, from an outage. */
    static RankboardException explain(String name, Throwable error) {
        Throwable root = error;
        while (root.getCause() != null) {
            root = root.getCause();
        }
        String text = String.valueOf(root.getMessage());
        if (root instanceof RedisCommandExecutionException
                && text.matches("(?s)(WRONGPASS|NOAUTH|NOPERM|ERR (AUTH|DB)).*")) {
            return new RefusedException(text);
        }
        return new UnreachableException("cannot connect to " + name + ": " + text, error);
    }
}
