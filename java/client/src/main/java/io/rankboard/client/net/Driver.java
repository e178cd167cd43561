package io.rankboard.client.net;

import java.time.Duration;
import java.util.Collection;
import java.util.List;

/**
 * Lends connections from a Redis library. Routing and retries are not left to the library, which would send any
 * command again after a lost reply.
 */
public interface Driver extends AutoCloseable {
    /** The one server, or the primary that the Sentinels name. Other nodes are named {@code host:port}. */
    String PRIMARY = "";

    boolean isCluster();

    /** Some nodes of the cluster. */
    Collection<String> seeds();

    /** Whether it can open a node by its address. */
    boolean reachesReplicas();

    /** Whether a link has its connection to itself, as {@code MULTI} and {@code WAIT} need. */
    default boolean isExclusive() {
        return true;
    }

    /** Tells it that a node, which may be new to it, has this key. */
    default void introduce(String node, String key) {}

    /** Throws {@code UnreachableException}, or {@code RefusedException} for a wrong login. */
    Link open(String node, Duration timeout);

    /** Drops the idle connections to a node, which may have been replaced. */
    default void forget(String node) {}

    /** Closes what it opened itself, and leaves the application's client open. */
    @Override
    void close();

    /** One connection, which stays with one server. It sends nothing twice. */
    interface Link extends AutoCloseable {
        /** Throws as {@link #receive} does. */
        void send(List<Command> commands);

        /**
         * Gives a reply for each command that was sent: null, a {@code Long}, a {@code byte[]}, a
         * {@code RefusedException} or a list of these. In a map, names and values alternate.
         *
         * <p>It throws {@code UnreachableException} if nothing went out, and otherwise {@code UncertainException}.
         */
        List<Object> receive(Duration timeout);

        default Reply ask(Command command, Duration timeout) {
            send(List.of(command));
            return new Reply(receive(timeout).get(0));
        }

        @Override
        void close();
    }
}
