package io.rankboard.connect;

import io.rankboard.testkit.kafka.Broker;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** The broker and the worker that all tests use. JUnit closes them after the last. */
final class Shared implements BeforeAllCallback, AutoCloseable {
    static final String CLUSTER = "shared";
    static final Broker BROKER = Broker.start();
    private static Worker worker;

    static Worker worker() {
        worker = worker == null ? Worker.inThisJvm(BROKER, CLUSTER) : worker;
        return worker;
    }

    @Override
    public void beforeAll(ExtensionContext context) {
        context.getRoot().getStore(ExtensionContext.Namespace.GLOBAL).put(Shared.class, this);
    }

    @Override
    public void close() {
        if (worker != null) {
            worker.close();
        }
        BROKER.close();
    }
}
