package io.rankboard.testkit;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** Three primaries, each with a replica if that is wanted. */
public final class Cluster implements AutoCloseable {
    private static final int PRIMARIES = 3;
    private static final int SLOTS = 16_384;

    private final List<Server> nodes = new ArrayList<>();

    private Cluster() {}

    public static Cluster start(boolean withReplicas) {
        Cluster cluster = new Cluster();
        for (int i = 0; i < PRIMARIES; i++) {
            Server node = cluster.newNode();
            node.call("CLUSTER", "SET-CONFIG-EPOCH", i + 1);
            node.call("CLUSTER", "ADDSLOTSRANGE", SLOTS * i / PRIMARIES, SLOTS * (i + 1) / PRIMARIES - 1);
        }
        for (int i = 0; withReplicas && i < PRIMARIES; i++) {
            cluster.newNode();
        }
        cluster.introduce();
        for (int i = PRIMARIES; i < cluster.nodes.size(); i++) {
            cluster.nodes.get(i).call("CLUSTER", "REPLICATE", id(cluster.nodes.get(i - PRIMARIES)));
        }
        for (int i = PRIMARIES; i < cluster.nodes.size(); i++) {
            // A replica is listed only once its offset has moved.
            Server primary = cluster.nodes.get(i - PRIMARIES);
            primary.awaitReplica(cluster.nodes.get(i));
            primary.call("FLUSHALL");
        }
        for (Server node : cluster.nodes) {
            Await.until(
                    "every node lists every other",
                    () -> node.list("CLUSTER", "SLOTS").stream()
                            .allMatch(range -> ((List<?>) range).size() == (withReplicas ? 4 : 3)));
        }
        return cluster;
    }

    private Server newNode() {
        nodes.add(
                Server.start("cluster-enabled yes", "cluster-port " + Server.freePort(), "cluster-node-timeout 5000"));
        return nodes.get(nodes.size() - 1);
    }

    private void introduce() {
        for (Server node : nodes) {
            Object bus = node.list("CONFIG", "GET", "cluster-port").get(1);
            nodes.subList(0, nodes.indexOf(node))
                    .forEach(other -> other.call("CLUSTER", "MEET", "127.0.0.1", node.port(), bus));
        }
        for (Server node : nodes) {
            Await.until("the cluster has formed", () -> {
                String known = node.call("CLUSTER", "NODES").toString();
                return node.call("CLUSTER", "INFO").toString().contains("cluster_state:ok")
                        && nodes.stream().allMatch(other -> known.contains(id(other)));
            });
        }
    }

    /** Adds a primary that has no slots. */
    public Server addNode() {
        Server node = newNode();
        introduce();
        return node;
    }

    public static String id(Server node) {
        return node.call("CLUSTER", "MYID").toString();
    }

    public List<Server> nodes() {
        return List.copyOf(nodes);
    }

    /** Lists all the nodes. */
    public String url() {
        return nodes.stream().map(node -> "127.0.0.1:" + node.port()).collect(Collectors.joining(",", "redis://", ""));
    }

    /** The running node that has a key's slot. */
    public Server primaryOf(String key) {
        Server[] found = new Server[1];
        Await.until(
                "a node has '" + key + "'",
                () -> nodes.stream().anyMatch(node -> {
                    try {
                        node.call("EXISTS", key);
                        found[0] = node;
                        return true;
                    } catch (RuntimeException elsewhere) {
                        return false;
                    }
                }));
        return found[0];
    }

    /** The node that started as the other half of this one's pair. */
    public Server partnerOf(Server node) {
        return nodes.get((nodes.indexOf(node) + PRIMARIES) % (2 * PRIMARIES));
    }

    /** Kills a primary and promotes its replica, which it returns. Restart the dead one to make it the replica. */
    public Server failOver(Server primary) {
        Server replica = partnerOf(primary);
        primary.kill();
        replica.call("CLUSTER", "FAILOVER", "TAKEOVER");
        Await.until("the replica is promoted", replica::isPrimary);
        return replica;
    }

    @Override
    public void close() {
        nodes.forEach(Server::close);
    }
}
