package io.rankboard.client.lettuce;

import io.rankboard.client.net.Driver;
import java.time.Duration;
import java.util.Collection;
import java.util.List;

/** One connection, which the application goes on using. */
record SharedDriver(Line line) implements Driver {
    @Override
    public boolean isCluster() {
        return false;
    }

    @Override
    public Collection<String> seeds() {
        return List.of();
    }

    @Override
    public boolean reachesReplicas() {
        return false;
    }

    @Override
    public boolean isExclusive() {
        return false;
    }

    @Override
    public Link open(String node, Duration timeout) {
        return line.link(sound -> {});
    }

    @Override
    public void close() {
        line.stopWatching();
    }
}
