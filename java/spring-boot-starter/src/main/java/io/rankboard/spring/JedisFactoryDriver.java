package io.rankboard.spring;

import io.rankboard.client.jedis.JedisDriver;
import io.rankboard.client.net.Driver;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.dao.DataAccessException;
import org.springframework.data.redis.connection.RedisConnection;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.jedis.JedisConnectionFactory;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.JedisClientConfig;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.exceptions.JedisException;

/** Borrows from the factory, which either has one {@code UnifiedJedis} or lends a {@code Jedis} at a time. */
final class JedisFactoryDriver extends FactoryDriver {
    private final JedisConnectionFactory factory;
    private volatile boolean lends;

    JedisFactoryDriver(RedisConnectionFactory factory) {
        super((JedisConnectionFactory) factory);
        this.factory = (JedisConnectionFactory) factory;
    }

    @Override
    public boolean isCluster() {
        return factory.isRedisClusterAware();
    }

    @Override
    Object client() {
        if (!lends) {
            try (RedisConnection connection = factory.getConnection()) {
                if (connection.getNativeConnection() instanceof UnifiedJedis unified) {
                    return unified;
                }
            } catch (DataAccessException refused) {
                // Only a factory that lends connects at this point. The loan that follows reports why it cannot.
            }
            lends = true;
        }
        return factory;
    }

    @Override
    Driver driverFor(Object client) {
        // Replicas need the very login and TLS settings that the factory chose, and there is no getter for them.
        Object login = new DirectFieldAccessor(factory).getPropertyValue("clientConfig");
        JedisDriver driver =
                client instanceof UnifiedJedis unified ? JedisDriver.of(unified) : JedisDriver.borrowing(this::borrow);
        return driver.withReplicas((JedisClientConfig) login);
    }

    /** Closing the {@code Jedis} gives it back, which is all that closing its wrapper would do. */
    private Jedis borrow() {
        try {
            return (Jedis) factory.getConnection().getNativeConnection();
        } catch (DataAccessException error) {
            throw new JedisException(error.getMostSpecificCause().getMessage(), error);
        }
    }
}
