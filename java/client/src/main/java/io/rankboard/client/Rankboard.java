package io.rankboard.client;

import io.rankboard.client.net.Call;
import io.rankboard.client.net.Command;
import io.rankboard.client.net.Driver;
import io.rankboard.client.net.Network;
import io.rankboard.client.net.Reply;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * The way to a deployment's boards. Make one with a {@code LettuceDriver} or a {@code JedisDriver}, and share it
 * between threads.
 */
public final class Rankboard implements AutoCloseable {
    private final Network network;

    private Rankboard(Network network) {
        this.network = network;
    }

    /** It waits 10 seconds for a reply, and keeps trying for 30 during an outage. */
    public static Rankboard on(Driver driver) {
        return new Rankboard(new Network(driver, Duration.ofSeconds(10), Duration.ofSeconds(30)));
    }

    /**
     * A client on the same driver, with other limits. Closing either closes both.
     *
     * @param timeout how long to wait for a connection or a reply
     * @param retry how long to keep trying during an outage
     */
    public Rankboard withTimeouts(Duration timeout, Duration retry) {
        if (timeout.toMillis() <= 0 || retry.isNegative()) {
            throw new IllegalArgumentException("the timeout must be 1 ms or more, and the retry time not negative");
        }
        return new Rankboard(new Network(network.driver(), timeout, retry));
    }

    /** Opens a board of one key. */
    public Board open(String name) {
        return open(name, 0);
    }

    /** Opens the board in the keys {@code name:0} to {@code name:shards-1}, or with 0 shards that in one key. */
    public Board open(String name, int shards) {
        return new Board(new Layout(network, name, shards).open());
    }

    public Board create(String name, Definition definition) {
        return create(name, 0, definition);
    }

    /**
     * Creates a board unless it exists, and opens it. This completes an interrupted creation, but never adds shards to
     * a finished board or replaces a lost one.
     */
    public Board create(String name, int shards, Definition definition) {
        return new Board(new Layout(network, name, shards).create(definition));
    }

    /** {@code RANK.TOPSHARDS}: the server merges boards that share a slot. With {@code best}, members may repeat. */
    public List<Row> topOfKeys(List<String> keys, long offset, int count, boolean best, Query query) {
        Command command = across("RANK.TOPSHARDS", keys).add(count, "OFFSET", offset);
        return merged(keys, command.addIf(best, "BEST"), query).orElseThrow();
    }

    /** {@code RANK.NEARSHARDS}. It is empty if the member is absent. */
    public Optional<List<Row>> nearInKeys(
            List<String> keys, CharSequence member, int above, int below, boolean fill, Query query) {
        Command command = across("RANK.NEARSHARDS", keys).add(Bytes.raw(member), above, below);
        return merged(keys, command.addIf(fill, "FILL"), query);
    }

    private static Command across(String verb, List<String> keys) {
        if (keys.isEmpty()) {
            throw new IllegalArgumentException("give at least one key");
        }
        return Command.of(verb, keys.size()).add(keys.toArray());
    }

    private Optional<List<Row>> merged(List<String> keys, Command command, Query query) {
        Reply rows = read(keys.get(0), query.finish(command), query);
        if (rows.isNil() || rows.items().isEmpty()) {
            return rows.isNil() ? Optional.empty() : Optional.of(List.of());
        }
        // The first key that is a board names the values. Sorted sets have one.
        List<String> names = keys.stream()
                .map(key -> read(key, Command.of("RANK.INFO", key), query))
                .filter(info ->
                        info.error() == null || info.error().getMessage().startsWith("NOPERM"))
                .findFirst()
                .map(info -> Schema.read(info).scoreNames())
                .orElse(List.of("score"));
        return Optional.of(query.readRows(names, rows));
    }

    private Reply read(String key, Command command, Query query) {
        return network.run(List.of(Call.read(key, List.of(command), false, query.fromReplicas)))
                .get(0)
                .item(0);
    }

    /** Sends any other command to a key's primary. It is not sent again after a lost reply. */
    public Reply call(String key, Object... words) {
        Call call = Call.write(key, Command.of(words), Duration.ZERO, reply -> false);
        return network.run(List.of(call)).get(0).check();
    }

    static void requireOwnConnections(Network network, String what) {
        if (!network.driver().isExclusive()) {
            throw new IllegalArgumentException(
                    what + " needs connections of its own: give LettuceDriver.of your client, not one connection");
        }
    }

    /** Closes the connections that it opened, and leaves the application's client open. */
    @Override
    public void close() {
        network.driver().close();
    }
}
