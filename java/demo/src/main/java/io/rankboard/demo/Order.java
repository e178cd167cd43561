package io.rankboard.demo;

/** A delivered order, as the topic has it in JSON. */
public record Order(
        String rider, String city, String district, int metres, boolean onTime, boolean complaint, long time) {}
