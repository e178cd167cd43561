package io.rankboard.client.jedis;

import io.rankboard.client.error.RefusedException;
import io.rankboard.client.error.UnreachableException;
import io.rankboard.client.net.Driver;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import redis.clients.jedis.Connection;
import redis.clients.jedis.ConnectionPool;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.JedisClientConfig;
import redis.clients.jedis.JedisCluster;
import redis.clients.jedis.RedisClusterClient;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.exceptions.JedisAccessControlException;
import redis.clients.jedis.exceptions.JedisException;

/** Boards over Jedis, on connections borrowed from the application's own pools. */
public final class JedisDriver implements Driver {
    /** Null in a cluster. */
    private final Supplier<Link> primary;

    private final Supplier<Map<String, ConnectionPool>> clusterNodes;
    private final Consumer<String> followKey;
    private final JedisClientConfig replicaConfig;
    private final Map<String, ConnectionPool> replicas = new ConcurrentHashMap<>();

    private JedisDriver(
            Supplier<Link> primary,
            Supplier<Map<String, ConnectionPool>> clusterNodes,
            Consumer<String> followKey,
            JedisClientConfig replicaConfig) {
        this.primary = primary;
        this.clusterNodes = clusterNodes;
        this.followKey = followKey;
        this.replicaConfig = replicaConfig;
    }

    /** A client for one server, Sentinel or a cluster. */
    @SuppressWarnings("deprecation") // JedisCluster is all that Jedis 6 has.
    public static JedisDriver of(UnifiedJedis client) {
        if (client instanceof JedisCluster cluster) {
            return new JedisDriver(null, cluster::getClusterNodes, client::exists, null);
        }
        // Jedis 6 lacks this class, so it is not named until it is known to be there.
        for (Class<?> kind = client.getClass(); kind != null; kind = kind.getSuperclass()) {
            if (kind.getName().equals("redis.clients.jedis.RedisClusterClient")) {
                return NewCluster.driver(client);
            }
        }
        return new JedisDriver(() -> new JedisLinks.OnPipeline(client.pipelined()), Map::of, key -> {}, null);
    }

    private static final class NewCluster {
        static JedisDriver driver(UnifiedJedis client) {
            RedisClusterClient cluster = (RedisClusterClient) client;
            return new JedisDriver(null, cluster::getClusterNodes, client::exists, null);
        }
    }

    /** A pool, as in {@code borrowing(pool::getResource)}. Each connection is closed after use, which returns it. */
    public static JedisDriver borrowing(Supplier<Jedis> pool) {
        Supplier<Link> primary = () -> {
            Jedis jedis = pool.get();
            return new JedisLinks.OnConnection(jedis.getConnection(), jedis::close);
        };
        return new JedisDriver(primary, Map::of, key -> {}, null);
    }

    /** Lets reads go to the primary's replicas, with this login. A cluster needs none. */
    public JedisDriver withReplicas(JedisClientConfig config) {
        return new JedisDriver(primary, clusterNodes, followKey, config);
    }

    @Override
    public boolean isCluster() {
        return primary == null;
    }

    @Override
    public Collection<String> seeds() {
        return List.copyOf(clusterNodes.get().keySet());
    }

    @Override
    public boolean reachesReplicas() {
        return isCluster() || replicaConfig != null;
    }

    /** Jedis makes a pool for a new node when one of its own commands is redirected there. */
    @Override
    public void introduce(String node, String key) {
        if (isCluster() && !clusterNodes.get().containsKey(node)) {
            try {
                followKey.accept(key);
            } catch (JedisException error) {
                throw new UnreachableException("cannot reach " + node + ": " + error.getMessage(), error);
            }
        }
    }

    @Override
    public Link open(String node, Duration timeout) {
        try {
            if (node.equals(PRIMARY)) {
                return primary.get();
            }
            Connection connection = poolOf(node).getResource();
            return new JedisLinks.OnConnection(connection, connection::close);
        } catch (JedisException error) {
            for (Throwable cause = error; cause != null; cause = cause.getCause()) {
                if (cause instanceof JedisAccessControlException) {
                    throw new RefusedException(cause.getMessage());
                }
            }
            throw new UnreachableException("cannot connect: " + error.getMessage(), error);
        }
    }

    private ConnectionPool poolOf(String node) {
        if (!isCluster()) {
            return replicas.computeIfAbsent(node, key -> new ConnectionPool(HostAndPort.from(key), replicaConfig));
        }
        ConnectionPool pool = clusterNodes.get().get(node);
        if (pool == null) {
            throw new UnreachableException("Jedis does not know the node " + node + " yet");
        }
        return pool;
    }

    @Override
    public void close() {
        replicas.values().forEach(ConnectionPool::close);
    }
}
