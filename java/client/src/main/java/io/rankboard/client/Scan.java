package io.rankboard.client;

import java.util.List;

/** Some rows of a scan, and the cursor to go on from, which is {@link #START} again after the last. */
public record Scan(String cursor, List<Row> rows) {
    public static final String START = "0:0";
}
