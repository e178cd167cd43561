package io.rankboard.client.lettuce;

import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.RedisException;
import io.lettuce.core.RedisURI;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.cluster.models.partitions.RedisClusterNode;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.internal.HostAndPort;
import io.rankboard.client.error.RankboardException;
import io.rankboard.client.error.UnreachableException;
import io.rankboard.client.net.Driver;
import java.net.URI;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Boards over Lettuce, with the settings, login and threads of the application's client. */
public final class LettuceDriver implements Driver {
    private static final Duration HANDSHAKE = Duration.ofSeconds(5);

    private final RedisClient client;
    private final boolean ownsClient;
    /** Null in a cluster. */
    private final Supplier<StatefulRedisConnection<byte[], byte[]>> primary;
    /** A cluster's seeds, or else one URI. The first has the login for every node. Null if it is unknown. */
    private final Supplier<List<RedisURI>> uris;

    private final Map<String, Lines> nodes = new ConcurrentHashMap<>();
    private volatile boolean closed;

    private LettuceDriver(
            RedisClient client,
            boolean ownsClient,
            Supplier<StatefulRedisConnection<byte[], byte[]>> primary,
            Supplier<List<RedisURI>> uris) {
        this.client = client;
        this.ownsClient = ownsClient;
        this.primary = primary;
        this.uris = uris;
    }

    /** The server or Sentinels that the client was made for. Reads all go to the primary. */
    public static Driver of(RedisClient client) {
        return new LettuceDriver(client, false, () -> client.connect(ByteArrayCodec.INSTANCE), null);
    }

    /** One server or Sentinel. Replicas are read with the same login. */
    public static Driver of(RedisClient client, RedisURI uri) {
        return new LettuceDriver(client, false, () -> client.connect(ByteArrayCodec.INSTANCE, uri), () -> List.of(uri));
    }

    /** A cluster. */
    public static Driver of(RedisClusterClient cluster) {
        RedisClient client = RedisClient.create(cluster.getResources());
        client.setOptions(((AbstractRedisClient) cluster).getOptions());
        return new LettuceDriver(client, true, null, () -> {
            try {
                return cluster.getPartitions().stream()
                        .map(RedisClusterNode::getUri)
                        .toList();
            } catch (RedisException error) {
                throw Lines.explain("the cluster", error);
            }
        });
    }

    /**
     * A connection with any codec, which the application goes on using. It serves boards of one key. Shards and
     * confirmed writes need {@code MULTI} and {@code WAIT}, which would disturb the connection's other users.
     */
    @SuppressWarnings("unchecked") // Our commands carry their own codec.
    public static Driver sharing(StatefulRedisConnection<?, ?> connection) {
        return new SharedDriver(new Line((StatefulRedisConnection<byte[], byte[]>) connection, "the server", false));
    }

    /**
     * A client of its own, for a program that has none. It takes Lettuce's URIs, such as {@code redis://host:6379}
     * and {@code redis-sentinel://host:26379#service}. It asks a server whether it is a cluster, of which the URI may
     * list several nodes with commas between them.
     */
    public static Driver connect(String url) {
        List<RedisURI> seeds = parse(url);
        RedisClient client = RedisClient.create();
        RedisURI first = seeds.get(0);
        try {
            boolean cluster = first.getSentinels().isEmpty() && isCluster(client, seeds);
            return new LettuceDriver(
                    client, true, cluster ? null : () -> client.connect(ByteArrayCodec.INSTANCE, first), () -> seeds);
        } catch (RuntimeException error) {
            client.shutdownAsync(0, 2, TimeUnit.SECONDS);
            throw error;
        }
    }

    /** Throws {@code IllegalArgumentException} if {@link #connect} would not understand the URL. */
    public static void checkUrl(String url) {
        parse(url);
    }

    private static List<RedisURI> parse(String url) {
        try {
            URI uri = URI.create(url.strip());
            // An @ that comes later ends a password with a raw ?, # or /, which would be taken for a host.
            if (url.contains("@") && !uri.getRawAuthority().contains("@")) {
                throw new IllegalArgumentException();
            }
            RedisURI whole = RedisURI.create(uri);
            List<RedisURI> seeds = List.of(whole);
            // To Java, a list of hosts is no host, and nor is a name with an underscore.
            if (uri.getScheme().matches("rediss?") && uri.getHost() == null) {
                seeds = Stream.of(whole.getHost().split(","))
                        .map(HostAndPort::parse)
                        .map(node -> at(whole, node.getHostText(), node.hasPort() ? node.getPort() : whole.getPort()))
                        .toList();
            }
            if (uri.getRawQuery() == null || !uri.getRawQuery().contains("timeout=")) {
                seeds.forEach(seed -> seed.setTimeout(HANDSHAKE));
            }
            return seeds;
        } catch (RuntimeException error) {
            // The parser's own message would quote the password.
            throw new IllegalArgumentException("the URL must be like redis://[user:password@]host:port[,host:port], "
                    + "rediss://... or redis-sentinel://host:port[,host:port]#service, with %XX for odd characters");
        }
    }

    private static boolean isCluster(RedisClient client, List<RedisURI> seeds) {
        RankboardException failure = null;
        for (RedisURI seed : seeds) {
            try (StatefulRedisConnection<String, String> connection = client.connect(seed)) {
                connection.sync().clusterSlots();
                return true;
            } catch (RedisCommandExecutionException refusal) {
                // A cluster's user must be allowed the command, and a server that is loading refuses it for now.
                if (refusal.getMessage().matches("(?s)(ERR|NOPERM) .*")) {
                    return false;
                }
                failure = Lines.explain(address(seed), refusal);
            } catch (RedisException error) {
                failure = Lines.explain(address(seed), error);
            }
        }
        throw failure;
    }

    private static String address(RedisURI uri) {
        return uri.getSocket() != null ? uri.getSocket() : uri.getHost() + ":" + uri.getPort();
    }

    @Override
    public boolean isCluster() {
        return primary == null;
    }

    @Override
    public Collection<String> seeds() {
        return uris.get().stream().map(LettuceDriver::address).toList();
    }

    @Override
    public boolean reachesReplicas() {
        return uris != null;
    }

    @Override
    public Link open(String node, Duration timeout) {
        if (closed) {
            throw new IllegalStateException("the client is closed");
        }
        return nodes.computeIfAbsent(
                        node,
                        key -> key.equals(PRIMARY) ? new Lines("the server", primary) : new Lines(key, () -> dial(key)))
                .lend(timeout);
    }

    private StatefulRedisConnection<byte[], byte[]> dial(String node) {
        RedisURI model = uris.get().stream()
                .findFirst()
                .orElseThrow(() -> new UnreachableException("the driver knows no node of the cluster"));
        int colon = node.lastIndexOf(':');
        RedisURI uri = at(model, node.substring(0, colon), Integer.parseInt(node.substring(colon + 1)));
        return client.connect(ByteArrayCodec.INSTANCE, uri);
    }

    private static RedisURI at(RedisURI model, String host, int port) {
        return RedisURI.Builder.redis(host, port)
                .withSsl(model)
                .withAuthentication(model)
                .withDatabase(model.getDatabase())
                .withTimeout(model.getTimeout())
                .build();
    }

    @Override
    public void forget(String node) {
        Lines lines = nodes.get(node);
        if (lines != null) {
            lines.forget();
        }
    }

    @Override
    public void close() {
        closed = true;
        if (!ownsClient) {
            nodes.values().forEach(Lines::close);
        } else {
            // This waits through an interrupt, as a cancelled task must not leave threads behind.
            client.shutdownAsync(0, 2, TimeUnit.SECONDS)
                    .handle((none, error) -> null)
                    // Lettuce may never report the end if the application has stopped the threads that it shares.
                    .completeOnTimeout(null, 3, TimeUnit.SECONDS)
                    .join();
        }
    }
}
