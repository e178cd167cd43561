package io.rankboard.bench;

import io.rankboard.testkit.Server;

/** One way to get the topic into Redis. It has a server of its own, and feeds it the whole topic in each run. */
interface Contender {
    String name();

    Store store();

    /** Starts to feed the whole topic into {@link Store#KEY}, with this many consumers. Closing the result stops it. */
    AutoCloseable start(Workload workload, Server server, int consumers) throws Exception;

    /** Whether starting up is over. */
    default boolean hasBegun(Server server) {
        return progress(server) > 0;
    }

    /** How many events the server has applied since the last start. */
    long progress(Server server);

    /** Ends whatever it keeps from one run to the next. */
    default void finish() {}
}
