package io.rankboard.client;

import java.util.List;

/** Where a member is hidden, or shown again. */
public final class Reach {
    /** The open views, and those that are frozen from now on. */
    public static final Reach OPEN = new Reach();
    /** The open views and every frozen one. */
    public static final Reach ALL_VIEWS = new Reach("ALLVIEWS");

    final List<String> words;

    private Reach(String... words) {
        this.words = List.of(words);
    }

    /** This frozen view alone. */
    public static Reach view(String name) {
        return new Reach("VIEW", name);
    }
}
