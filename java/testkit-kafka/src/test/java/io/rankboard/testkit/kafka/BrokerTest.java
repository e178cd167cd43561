package io.rankboard.testkit.kafka;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;

class BrokerTest {
    @Test
    void takesRecords() throws Exception {
        try (Broker broker = Broker.start();
                Producer<String, String> producer = broker.producer()) {
            broker.createTopic("orders", 2);
            producer.send(new ProducerRecord<>("orders", 1, "ida", "30"));
            assertEquals(
                    1,
                    producer.send(new ProducerRecord<>("orders", 1, "jo", "45"))
                            .get()
                            .offset());
        }
    }
}
