package io.rankboard.connect;

import io.rankboard.client.Feeder;
import org.apache.kafka.common.TopicPartition;

/** How far one assigned partition has come. */
final class Partition {
    final TopicPartition id;
    /** Null until the board has been reached. */
    Feeder feeder;
    /** Whether the consumer reads on from {@link #position}. If not, it is paused, and its records are dropped. */
    boolean placed;
    /** Whether Connect may not have carried out our seek yet, so that its offsets are from before it. */
    boolean seeking;
    /** The offset before which every shard had every record when we last heard, or -1 before then. */
    long position = -1;
    /** How far Connect has read, with the records that it dropped before they reached us. */
    long consumed;
    /** The bad records before this offset have been reported. */
    long reported;

    Partition(TopicPartition id) {
        this.id = id;
    }
}
