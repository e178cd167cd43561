package io.rankboard.client;

/** A member's place in one view. The rank is 0 where it is hidden. */
public record Standing(String view, long rank, Score score) {}
