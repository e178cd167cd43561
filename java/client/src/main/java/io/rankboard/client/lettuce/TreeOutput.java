package io.rankboard.client.lettuce;

import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.output.CommandOutput;
import io.rankboard.client.error.RefusedException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/** Takes a reply of any shape. Each of Lettuce's own outputs throws on some, after the command has run. */
final class TreeOutput extends CommandOutput<byte[], byte[], Object> {
    private record Unfinished(List<Object> items, int size) {}

    private final Deque<Unfinished> unfinished = new ArrayDeque<>(4);

    TreeOutput() {
        super(ByteArrayCodec.INSTANCE, null);
    }

    @Override
    public void set(ByteBuffer bytes) {
        add(bytes == null ? null : codec.decodeValue(bytes));
    }

    @Override
    public void set(long number) {
        add(number);
    }

    @Override
    public void set(double number) {
        add(Double.toString(number).getBytes(StandardCharsets.UTF_8));
    }

    @Override
    public void set(boolean truth) {
        add(truth ? 1L : 0L);
    }

    @Override
    public void setError(ByteBuffer message) {
        add(new RefusedException(StandardCharsets.UTF_8.decode(message).toString()));
    }

    @Override
    public void multi(int count) {
        List<Object> items = count < 0 ? null : new ArrayList<>(count);
        add(items);
        if (count > 0) {
            unfinished.push(new Unfinished(items, count));
        }
    }

    @Override
    public void multiMap(int count) {
        multi(count * 2);
    }

    private void add(Object value) {
        Unfinished parent = unfinished.peek();
        if (parent == null) {
            output = value;
            return;
        }
        parent.items.add(value);
        if (parent.items.size() == parent.size) {
            unfinished.pop();
        }
    }
}
