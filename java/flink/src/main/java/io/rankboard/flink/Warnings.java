package io.rankboard.flink;

import java.time.Duration;
import java.util.function.Supplier;
import org.slf4j.Logger;

/** Warnings of one kind, of which a bad stream could cause millions. At most ten are logged in ten seconds. */
final class Warnings {
    private static final int BURST = 10;
    private static final long SPAN = Duration.ofSeconds(10).toNanos();

    private final Logger log;
    private long spanStart = System.nanoTime();
    private int logged;

    Warnings(Logger log) {
        this.log = log;
    }

    void warn(Supplier<String> message) {
        if (System.nanoTime() - spanStart > SPAN) {
            spanStart = System.nanoTime();
            logged = 0;
        }
        if (logged < BURST) {
            logged++;
            log.warn("{}", message.get());
        }
    }
}
