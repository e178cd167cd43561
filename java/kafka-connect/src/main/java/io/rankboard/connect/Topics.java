package io.rankboard.connect;

import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ListConsumerGroupOffsetsOptions;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.errors.RetriableException;

/**
 * Asks the brokers what the topics hold. Connect's consumer jumps over expired records without a word, and to a task
 * that looks like the gap that a transaction or a filter leaves.
 */
final class Topics implements AutoCloseable {
    private final Admin admin;
    private final String group;
    private final int timeoutMs;

    Topics(Settings settings) {
        admin = Admin.create(settings.kafka);
        group = settings.consumerGroup;
        timeoutMs = (int) settings.timeout.toMillis();
    }

    Map<TopicPartition, Long> starts(Collection<Partition> partitions) {
        return offsets(partitions, OffsetSpec.earliest());
    }

    Map<TopicPartition, Long> ends(Collection<Partition> partitions) {
        return offsets(partitions, OffsetSpec.latest());
    }

    private Map<TopicPartition, Long> offsets(Collection<Partition> partitions, OffsetSpec which) {
        Map<TopicPartition, OffsetSpec> asked =
                partitions.stream().collect(Collectors.toMap(partition -> partition.id, partition -> which));
        Map<TopicPartition, Long> offsets = new HashMap<>();
        await(admin.listOffsets(asked, new ListOffsetsOptions().timeoutMs(timeoutMs))
                        .all())
                .forEach((id, found) -> offsets.put(id, found.offset()));
        return offsets;
    }

    /** Whether this connector has committed any progress in the partition. */
    boolean wasRead(TopicPartition id) {
        ListConsumerGroupOffsetsOptions options = new ListConsumerGroupOffsetsOptions().timeoutMs(timeoutMs);
        OffsetAndMetadata committed = await(
                        admin.listConsumerGroupOffsets(group, options).partitionsToOffsetAndMetadata())
                .get(id);
        return committed != null && committed.offset() > 0;
    }

    private static <T> T await(KafkaFuture<T> answer) {
        try {
            return answer.get();
        } catch (ExecutionException failed) {
            Throwable cause = failed.getCause();
            String message = "the brokers in " + Settings.BOOTSTRAP + " gave no offsets: " + cause.getMessage();
            throw cause instanceof org.apache.kafka.common.errors.RetriableException
                    ? new RetriableException(message, cause)
                    : new ConnectException(message, cause);
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            throw new ConnectException(interrupted);
        }
    }

    @Override
    public void close() {
        admin.close(Duration.ZERO);
    }
}
