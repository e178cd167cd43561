package io.rankboard.bench;

import io.rankboard.testkit.kafka.Broker;
import java.util.Arrays;
import java.util.Random;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;

/** A full topic of JSON events for random members, and what each member's score must come to. */
final class Workload {
    static final String TOPIC = "events";
    static final int PARTITIONS = 4;
    static final int MEMBERS = 1_000_000;

    final Broker broker;
    final int events;
    private final long[] before = new long[MEMBERS];
    private final long[] gains = new long[MEMBERS];

    Workload(Broker broker, int events) {
        this.broker = broker;
        this.events = events;
        Random random = new Random(1);
        for (int i = 0; i < MEMBERS; i++) {
            before[i] = random.nextInt(100_000);
        }
        broker.createTopic(TOPIC, PARTITIONS);
        try (Producer<String, String> producer = broker.producer()) {
            for (int i = 0; i < events; i++) {
                int member = random.nextInt(MEMBERS);
                int points = 1 + random.nextInt(1_000);
                gains[member] += points;
                String json = "{\"member\":\"" + name(member) + "\",\"points\":" + points + "}";
                producer.send(new ProducerRecord<>(TOPIC, member % PARTITIONS, null, json));
            }
        }
    }

    /** Each member's score once the whole topic has been fed so many times. */
    long[] scoresAfter(int passes) {
        long[] scores = new long[MEMBERS];
        Arrays.setAll(scores, i -> before[i] + passes * gains[i]);
        return scores;
    }

    static String name(int member) {
        return "user:" + member;
    }

    static int index(String name) {
        return Integer.parseInt(name.substring("user:".length()));
    }
}
