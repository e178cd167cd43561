package io.rankboard.spring;

import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import io.lettuce.core.cluster.RedisClusterClient;
import io.rankboard.client.lettuce.LettuceDriver;
import io.rankboard.client.net.Driver;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/** Opens connections of its own on the factory's Lettuce client. */
final class LettuceFactoryDriver extends FactoryDriver {
    private final LettuceConnectionFactory factory;

    LettuceFactoryDriver(RedisConnectionFactory factory) {
        super((LettuceConnectionFactory) factory);
        this.factory = (LettuceConnectionFactory) factory;
    }

    @Override
    public boolean isCluster() {
        return factory.isClusterAware();
    }

    @Override
    Object client() {
        return factory.getRequiredNativeClient();
    }

    @Override
    Driver driverFor(Object client) {
        if (client instanceof RedisClusterClient cluster) {
            return LettuceDriver.of(cluster);
        }
        // Replicas need the very login and TLS settings that the factory chose, and there is no getter for them.
        RedisURI uri = (RedisURI) new DirectFieldAccessor(client).getPropertyValue("redisURI");
        if (uri.getHost() == null
                && uri.getSocket() == null
                && uri.getSentinels().isEmpty()) {
            throw new UnsupportedOperationException("a static list of a primary and its replicas is not supported: "
                    + "name the primary alone, and set rankboard.reads.replicas to read its replicas");
        }
        return LettuceDriver.of((RedisClient) client, uri);
    }
}
