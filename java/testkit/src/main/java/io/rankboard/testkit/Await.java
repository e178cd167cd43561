package io.rankboard.testkit;

import java.time.Duration;
import java.util.concurrent.Callable;

/** Waits for what another process does. */
public final class Await {
    private Await() {}

    public static void until(String what, Callable<Boolean> condition) {
        until(what, Duration.ofSeconds(120), condition);
    }

    /** An exception from the condition counts as "not yet", and the last one is reported if time runs out. */
    public static void until(String what, Duration limit, Callable<Boolean> condition) {
        long end = System.nanoTime() + limit.toNanos();
        Exception last = null;
        try {
            while (System.nanoTime() - end < 0) {
                try {
                    if (condition.call()) {
                        return;
                    }
                    last = null;
                } catch (InterruptedException interrupted) {
                    throw interrupted;
                } catch (Exception error) {
                    last = error;
                }
                Thread.sleep(25);
            }
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            last = interrupted;
        }
        throw new AssertionError("gave up waiting until " + what, last);
    }
}
