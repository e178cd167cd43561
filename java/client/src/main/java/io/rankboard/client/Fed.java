package io.rankboard.client;

import java.util.List;

/** What became of one event, and the frozen periods that it came too late for. */
public record Fed(Status status, List<String> missed) {
    static final Fed APPLIED = new Fed(Status.APPLIED, List.of());
}
