package io.rankboard.client.lettuce;

import io.lettuce.core.RedisChannelHandler;
import io.lettuce.core.RedisConnectionStateListener;
import io.lettuce.core.RedisException;
import io.lettuce.core.api.StatefulRedisConnection;
import io.rankboard.client.net.Command;
import io.rankboard.client.net.Driver;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/** A connection, watched for breaks: after one, Lettuce may have connected it to another server. */
final class Line implements RedisConnectionStateListener {
    private final StatefulRedisConnection<byte[], byte[]> connection;
    private final String name;
    private final boolean owned;
    private final AtomicBoolean closing = new AtomicBoolean();
    private final AtomicInteger breaks = new AtomicInteger();
    private final Set<Exchange> underWay = ConcurrentHashMap.newKeySet();

    Line(StatefulRedisConnection<byte[], byte[]> connection, String name, boolean owned) {
        this.owned = owned;
        this.connection = connection;
        this.name = name;
        connection.addListener(this);
    }

    @Override
    public void onRedisDisconnected(RedisChannelHandler<?, ?> handler) {
        breaks.incrementAndGet();
        underWay.forEach(exchange -> exchange.abandon("the connection was lost"));
        if (owned) {
            // Lettuce would go on reconnecting it, even to a node that has left for good.
            close();
        }
    }

    boolean isUnbroken() {
        return breaks.get() == 0 && connection.isOpen();
    }

    void close() {
        if (connection instanceof RedisChannelHandler<?, ?> handler
                && !handler.isClosed()
                && !closing.getAndSet(true)) {
            connection.closeAsync();
        }
    }

    void stopWatching() {
        connection.removeListener(this);
    }

    /** When the link is closed, {@code giveBack} is told whether it got all its replies. */
    Driver.Link link(Consumer<Boolean> giveBack) {
        int breaksBefore = breaks.get();
        return new Driver.Link() {
            private Exchange exchange;
            private boolean closed;

            @Override
            public void send(List<Command> commands) {
                exchange = new Exchange(commands);
                underWay.add(exchange);
                if (breaks.get() != breaksBefore || !connection.isOpen()) {
                    throw exchange.abandon(name + " is not connected");
                }
                try {
                    connection.dispatch(exchange.commands);
                } catch (RedisException error) {
                    throw exchange.abandon(name + ": " + error.getMessage());
                }
            }

            @Override
            public List<Object> receive(Duration timeout) {
                List<Object> replies = exchange.await(name, timeout);
                underWay.remove(exchange);
                exchange = null;
                return replies;
            }

            @Override
            public void close() {
                if (exchange != null) {
                    exchange.abandon("it was given up");
                    underWay.remove(exchange);
                }
                if (!closed) {
                    closed = true;
                    giveBack.accept(exchange == null);
                }
            }
        };
    }
}
