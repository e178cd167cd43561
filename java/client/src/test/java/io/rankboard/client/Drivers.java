package io.rankboard.client;

import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.ClientOptions;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import io.lettuce.core.cluster.ClusterClientOptions;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.protocol.ProtocolVersion;
import io.rankboard.client.jedis.JedisDriver;
import io.rankboard.client.lettuce.LettuceDriver;
import io.rankboard.client.net.Driver;
import io.rankboard.testkit.Cluster;
import io.rankboard.testkit.Sentinel;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.JedisClientConfig;
import redis.clients.jedis.RedisProtocol;
import redis.clients.jedis.RedisSentinelClient;
import redis.clients.jedis.UnifiedJedis;

/** Makes clients as an application would, and closes them afterwards. */
final class Drivers implements AutoCloseable {
    enum Kind {
        LETTUCE_RESP2,
        LETTUCE_RESP3,
        JEDIS_RESP2,
        JEDIS_RESP3;

        boolean isLettuce() {
            return name().startsWith("LETTUCE");
        }

        ClusterClientOptions options() {
            ProtocolVersion version = name().endsWith("2") ? ProtocolVersion.RESP2 : ProtocolVersion.RESP3;
            return ClusterClientOptions.builder(
                            ClientOptions.builder().protocolVersion(version).build())
                    .build();
        }

        JedisClientConfig config() {
            return DefaultJedisClientConfig.builder()
                    .protocol(name().endsWith("2") ? RedisProtocol.RESP2 : RedisProtocol.RESP3)
                    .socketTimeoutMillis(20_000)
                    .build();
        }
    }

    private final Deque<Runnable> closers = new ArrayDeque<>();

    Rankboard server(Kind kind, int port) {
        if (kind.isLettuce()) {
            return lettuce(kind, RedisURI.create("127.0.0.1", port));
        }
        return jedis(
                kind,
                redis.clients.jedis.RedisClient.builder()
                        .hostAndPort("127.0.0.1", port)
                        .clientConfig(kind.config())
                        .build());
    }

    Rankboard sentinel(Kind kind, Sentinel sentinel) {
        if (kind.isLettuce()) {
            return lettuce(kind, RedisURI.create(sentinel.url()));
        }
        return jedis(
                kind,
                RedisSentinelClient.builder()
                        .masterName(Sentinel.SERVICE)
                        .sentinels(Set.of(new HostAndPort("127.0.0.1", sentinel.port())))
                        .clientConfig(kind.config())
                        .build());
    }

    Rankboard cluster(Kind kind, Cluster cluster) {
        int port = cluster.nodes().get(0).port();
        if (kind.isLettuce()) {
            RedisClusterClient client = closing(RedisClusterClient.create(RedisURI.create("127.0.0.1", port)));
            client.setOptions(kind.options());
            return on(LettuceDriver.of(client));
        }
        return jedis(
                kind,
                redis.clients.jedis.RedisClusterClient.builder()
                        .nodes(Set.of(new HostAndPort("127.0.0.1", port)))
                        .clientConfig(kind.config())
                        .build());
    }

    Rankboard on(Driver driver) {
        Rankboard rankboard = Rankboard.on(driver);
        closers.push(rankboard::close);
        return rankboard;
    }

    <C extends AbstractRedisClient> C closing(C client) {
        closers.push(() -> client.shutdown(0, 10, TimeUnit.SECONDS));
        return client;
    }

    private Rankboard lettuce(Kind kind, RedisURI uri) {
        RedisClient client = closing(RedisClient.create());
        client.setOptions(kind.options());
        return on(LettuceDriver.of(client, uri));
    }

    private Rankboard jedis(Kind kind, UnifiedJedis client) {
        closers.push(client::close);
        return on(JedisDriver.of(client).withReplicas(kind.config()));
    }

    @Override
    public void close() {
        closers.forEach(Runnable::run);
    }
}
