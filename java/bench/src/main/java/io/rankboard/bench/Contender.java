package io.rankboard.bench;

import io.rankboard.testkit.Server;

/** One way to get the topic into Redis. */
interface Contender {
    String name();

    Store store();

    /** Starts to feed the whole topic into {@link Store#KEY}, with this many consumers. Closing the result stops it. */
    AutoCloseable start(Workload workload, Server server, int consumers) throws Exception;

    /** How many of the topic's events the server has applied. */
    long progress(Server server);

    /** Ends whatever it keeps from one run to the next. */
    default void finish() {}
}
