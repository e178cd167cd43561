package io.rankboard.spring;

import io.rankboard.client.error.UnreachableException;
import io.rankboard.client.net.Driver;
import java.time.Duration;
import java.util.Collection;
import org.springframework.context.SmartLifecycle;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.jedis.JedisConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/**
 * A driver on the application's connection factory. A factory has a new native client after each start, and none while
 * it is stopped, which counts as an outage.
 */
abstract class FactoryDriver implements Driver, SmartLifecycle {
    private record Current(Object client, Driver driver) {}

    private final SmartLifecycle factory;
    private volatile Current current;

    FactoryDriver(SmartLifecycle factory) {
        this.factory = factory;
    }

    static FactoryDriver of(RedisConnectionFactory factory) {
        if (factory instanceof LettuceConnectionFactory) {
            return new LettuceFactoryDriver(factory);
        } else if (factory instanceof JedisConnectionFactory) {
            return new JedisFactoryDriver(factory);
        }
        throw new IllegalStateException("Rankboard needs a connection factory of Lettuce or Jedis, not "
                + factory.getClass().getName() + ". Define a bean of the type " + Driver.class.getName());
    }

    /** The factory's native client. It throws {@code IllegalStateException} if the factory is not running. */
    abstract Object client();

    abstract Driver driverFor(Object client);

    static UnreachableException stopped(IllegalStateException cause) {
        return new UnreachableException("the connection factory is not running", cause);
    }

    private Driver driver() {
        Object client;
        try {
            client = client();
        } catch (IllegalStateException notRunning) {
            throw stopped(notRunning);
        }
        Current known = current;
        return known != null && known.client == client ? known.driver : adopt(client);
    }

    private synchronized Driver adopt(Object client) {
        if (current == null || current.client != client) {
            close();
            current = new Current(client, driverFor(client));
        }
        return current.driver;
    }

    @Override
    public Collection<String> seeds() {
        return driver().seeds();
    }

    @Override
    public boolean reachesReplicas() {
        return true;
    }

    @Override
    public void introduce(String node, String key) {
        if (isCluster()) {
            driver().introduce(node, key);
        }
    }

    @Override
    public Link open(String node, Duration timeout) {
        Driver driver = driver();
        try {
            return driver.open(node, timeout);
        } catch (IllegalStateException closedMeanwhile) {
            throw stopped(closedMeanwhile);
        }
    }

    @Override
    public void forget(String node) {
        Current known = current;
        if (known != null) {
            known.driver.forget(node);
        }
    }

    @Override
    public synchronized void close() {
        Current known = current;
        current = null;
        if (known != null) {
            known.driver.close();
        }
    }

    /** Connections are opened when they are needed. */
    @Override
    public void start() {}

    /** Spring calls it just before it stops the factory, on which this bean depends. */
    @Override
    public void stop() {
        close();
    }

    @Override
    public boolean isRunning() {
        return current != null;
    }

    @Override
    public int getPhase() {
        return factory.getPhase();
    }
}
