package io.rankboard.testkit;

import java.util.List;

/** A primary, its replica, and a Sentinel that watches them. */
public final class Sentinel implements AutoCloseable {
    public static final String SERVICE = "boards";

    private Server primary = Server.start();
    private Server replica = primary.startReplica();
    private final Server sentinel = Server.startSentinel(
            "sentinel monitor " + SERVICE + " 127.0.0.1 " + primary.port() + " 1",
            "sentinel down-after-milliseconds " + SERVICE + " 5000",
            "sentinel failover-timeout " + SERVICE + " 10000");

    private Sentinel() {}

    public static Sentinel start() {
        Sentinel set = new Sentinel();
        Await.until(
                "the Sentinel knows the replica",
                () -> set.sentinel
                        .call("SENTINEL", "REPLICAS", SERVICE)
                        .toString()
                        .contains("master-link-status, ok"));
        return set;
    }

    public Server primary() {
        return primary;
    }

    public Server replica() {
        return replica;
    }

    public int port() {
        return sentinel.port();
    }

    public String url() {
        return "redis-sentinel://127.0.0.1:" + port() + "#" + SERVICE;
    }

    /** Kills the primary and has the replica promoted. The dead one is then {@link #replica}; see {@link #rejoin}. */
    public void failOver() {
        primary.kill();
        Await.until("the Sentinel names the replica", () -> {
            List<?> address = sentinel.list("SENTINEL", "GET-MASTER-ADDR-BY-NAME", SERVICE);
            return address.get(1).equals(String.valueOf(replica.port()))
                    // It refuses while one is under way, and is asked again if that came to nothing.
                    || sentinel.call("SENTINEL", "FAILOVER", SERVICE) == null;
        });
        Server dead = primary;
        primary = replica;
        replica = dead;
    }

    /** Starts the dead server again as the replica. */
    public void rejoin() {
        replica.restart();
        replica.call("REPLICAOF", "127.0.0.1", primary.port());
        primary.awaitReplica(replica);
    }

    @Override
    public void close() {
        List.of(sentinel, primary, replica).forEach(Server::close);
    }
}
