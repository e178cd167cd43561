package io.rankboard.spring;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;

/** Takes what is logged to the console while it is open. */
final class LogLines implements AutoCloseable {
    private final PrintStream console = System.out;
    private final ByteArrayOutputStream taken = new ByteArrayOutputStream();

    LogLines() {
        System.setOut(new PrintStream(taken, true, StandardCharsets.UTF_8));
    }

    boolean has(String text) {
        return taken.toString(StandardCharsets.UTF_8).contains(text);
    }

    @Override
    public void close() {
        System.setOut(console);
        console.print(taken.toString(StandardCharsets.UTF_8));
    }
}
