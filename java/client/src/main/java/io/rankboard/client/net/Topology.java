package io.rankboard.client.net;

import io.rankboard.client.error.RankboardException;
import io.rankboard.client.error.UnreachableException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.locks.ReentrantLock;

/** Which node has which slot, and which replica is read for each primary. */
final class Topology {
    private static final Duration REPLICA_REFRESH = Duration.ofSeconds(30);
    /** A node that is slower than this to describe the cluster is passed over for the next. */
    private static final Duration PATIENCE = Duration.ofSeconds(2);

    private final Driver driver;
    private final Duration timeout;
    private final AtomicReferenceArray<String> owners;
    private final Map<String, String> readers = new ConcurrentHashMap<>();
    private final Set<String> known = ConcurrentHashMap.newKeySet();
    private final Set<String> troubled = ConcurrentHashMap.newKeySet();
    private final ReentrantLock refreshing = new ReentrantLock();
    private volatile boolean loaded;
    private volatile boolean stale;
    private volatile long refreshedAt = System.nanoTime() - 2 * REPLICA_REFRESH.toNanos();

    Topology(Driver driver, Duration timeout) {
        this.driver = driver;
        this.timeout = timeout.compareTo(PATIENCE) < 0 ? timeout : PATIENCE;
        this.owners = new AtomicReferenceArray<>(driver.isCluster() ? Slots.COUNT : 0);
    }

    /** Brings the map up to date if there is cause. Only its first loading holds up other threads. */
    void prepare(boolean wantsReplicas) {
        if (driver.isCluster() && !loaded) {
            awaitTurn();
        } else if (!isDue(wantsReplicas) || !refreshing.tryLock()) {
            return;
        }
        try {
            if (isDue(wantsReplicas)) {
                stale = false;
                refreshedAt = System.nanoTime();
                if (driver.isCluster()) {
                    loadSlots();
                } else {
                    loadReplicas();
                }
            }
        } catch (RankboardException error) {
            // What is known may still serve, as a replica does while its primary is down.
            if (driver.isCluster() && !loaded) {
                throw error;
            }
        } finally {
            refreshing.unlock();
        }
    }

    private void awaitTurn() {
        try {
            if (refreshing.tryLock(timeout.toNanos(), TimeUnit.NANOSECONDS)) {
                return;
            }
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
        }
        throw new UnreachableException("no node has described the cluster yet");
    }

    private boolean isDue(boolean wantsReplicas) {
        boolean old = wantsReplicas && System.nanoTime() - refreshedAt > REPLICA_REFRESH.toNanos();
        return driver.isCluster() ? old || stale || !loaded : old && driver.reachesReplicas();
    }

    String nodeFor(String key, boolean replica) {
        String primary = driver.isCluster() ? owners.get(Slots.of(key)) : Driver.PRIMARY;
        if (primary == null) {
            stale = true;
            throw new UnreachableException("no node of the cluster has the slot of '" + key + "'");
        }
        return replica ? readers.getOrDefault(primary, primary) : primary;
    }

    boolean isReader(String node) {
        return readers.containsValue(node);
    }

    void moved(String key, String node) {
        owners.set(Slots.of(key), node);
        stale = true;
    }

    void suspect(String node) {
        troubled.add(node);
        readers.values().remove(node);
        stale = true;
    }

    private void loadReplicas() {
        try (Driver.Link link = driver.open(Driver.PRIMARY, timeout)) {
            Reply role = link.ask(Command.of("ROLE"), timeout);
            if (role.item(0).text().equals("master")) {
                choose(Driver.PRIMARY, role.item(2).list(replica -> address(replica, "")));
            }
        }
    }

    private void loadSlots() {
        if (known.isEmpty()) {
            known.addAll(driver.seeds());
        }
        List<String> nodes = new ArrayList<>(known);
        Collections.shuffle(nodes);
        Set<String> last = new HashSet<>(troubled);
        nodes.sort(Comparator.comparing(last::contains));
        RankboardException failure = new UnreachableException("the driver knows no node of the cluster");
        for (String node : nodes) {
            try (Driver.Link link = driver.open(node, timeout)) {
                adopt(link.ask(Command.of("CLUSTER", "SLOTS"), timeout), node.substring(0, node.lastIndexOf(':')));
                troubled.remove(node);
                return;
            } catch (RankboardException error) {
                troubled.add(node);
                failure = error.isOutage() ? new UnreachableException(error.getMessage(), error) : error;
            }
        }
        known.addAll(driver.seeds());
        throw failure;
    }

    private void adopt(Reply ranges, String host) {
        Map<String, List<String>> replicas = new HashMap<>();
        for (Reply range : ranges.items()) {
            List<Reply> parts = range.items();
            List<String> nodes = parts.subList(2, parts.size()).stream()
                    .map(node -> address(node, host))
                    .toList();
            long end = parts.get(1).number();
            for (int slot = (int) parts.get(0).number(); slot <= end; slot++) {
                owners.set(slot, nodes.get(0));
            }
            known.addAll(nodes);
            replicas.put(nodes.get(0), nodes.subList(1, nodes.size()));
        }
        readers.keySet().retainAll(replicas.keySet());
        replicas.forEach(this::choose);
        loaded = true;
    }

    private void choose(String primary, List<String> replicas) {
        if (replicas.isEmpty()) {
            readers.remove(primary);
        } else if (!replicas.contains(readers.getOrDefault(primary, primary))) {
            readers.put(primary, replicas.get(ThreadLocalRandom.current().nextInt(replicas.size())));
        }
    }

    /** A node that gives no host is on the one that was asked. */
    private static String address(Reply node, String asked) {
        String host = node.item(0).text();
        return (host == null || host.isEmpty() ? asked : host) + ":"
                + node.item(1).number();
    }
}
