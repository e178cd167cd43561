package io.rankboard.demo;

import java.util.List;
import java.util.Random;

/** Simulated riders, who differ in how much and how well they work. */
final class Fleet {
    static final List<String> CITIES = List.of("Porto", "Braga", "Évora", "Faro");
    static final List<String> DISTRICTS = List.of("centre", "north", "south", "east", "west");
    private static final int RIDERS = 2_000;

    private final Random random = new Random(7);
    private final double[] care = random.doubles(RIDERS).toArray();

    Order nextOrder() {
        int rider = (int) (RIDERS * Math.pow(random.nextDouble(), 1.1));
        return new Order(
                "rider-%04d".formatted(rider),
                CITIES.get(rider % CITIES.size()),
                DISTRICTS.get(rider / CITIES.size() % DISTRICTS.size()),
                400 + random.nextInt(7_000),
                random.nextDouble() < 0.7 + 0.29 * care[rider],
                random.nextDouble() < 0.08 * (1 - care[rider]),
                System.currentTimeMillis());
    }
}
