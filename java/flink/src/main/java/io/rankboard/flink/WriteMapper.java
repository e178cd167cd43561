package io.rankboard.flink;

import io.rankboard.client.Write;
import java.io.Serializable;

/** Turns a stream's element into a write. */
@FunctionalInterface
public interface WriteMapper<T> extends Serializable {
    /** Gives null for an element that does not count. */
    Write toWrite(T element);
}
