package io.rankboard.client;

import java.util.List;

/** A page of a ranking that has {@code total} rows. Pages count from 1, and one past the end has no rows. */
public record Page(long total, long page, long pages, List<Row> rows) {}
