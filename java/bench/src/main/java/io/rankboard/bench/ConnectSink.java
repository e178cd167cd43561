package io.rankboard.bench;

import io.rankboard.connect.RankboardSinkConnector;
import io.rankboard.testkit.Server;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.connect.cli.ConnectStandalone;
import org.apache.kafka.connect.runtime.Connect;
import org.apache.kafka.connect.runtime.Herder;
import org.apache.kafka.connect.runtime.rest.entities.ConnectorInfo;
import org.apache.kafka.connect.util.FutureCallback;

/** The sink, in a real Connect worker. */
final class ConnectSink implements Contender {
    private Connect<?> worker;
    /** Each run has a connector and sources of its own. */
    private int run;

    @Override
    public String name() {
        return "Connect sink";
    }

    @Override
    public Store store() {
        return Store.BOARD;
    }

    @Override
    public AutoCloseable start(Workload workload, Server server, int consumers) throws Exception {
        Map<String, String> config = new HashMap<>();
        config.put("name", "run" + ++run);
        config.put("rankboard.source.prefix", run + ":");
        config.put("connector.class", RankboardSinkConnector.class.getName());
        config.put("topics", Workload.TOPIC);
        config.put("tasks.max", String.valueOf(consumers));
        config.put("consumer.override.max.poll.records", String.valueOf(Bench.POLL_RECORDS));
        // A task that joins late learns its share within a heartbeat.
        config.put("consumer.override.heartbeat.interval.ms", "100");
        config.put("rankboard.kafka.bootstrap.servers", workload.broker.bootstrap());
        config.put("rankboard.url", server.url());
        config.put("rankboard.board", Store.KEY);
        config.put("rankboard.member", "value.member");
        config.put("rankboard.values", "value.points");
        worker = worker == null ? startWorker(workload) : worker;
        FutureCallback<Herder.Created<ConnectorInfo>> created = new FutureCallback<>();
        worker.herder().putConnectorConfig(config.get("name"), config, false, created);
        created.get();
        return () -> {
            FutureCallback<Herder.Created<ConnectorInfo>> deleted = new FutureCallback<>();
            worker.herder().deleteConnectorConfig(config.get("name"), deleted);
            deleted.get();
        };
    }

    @Override
    public void finish() {
        if (worker != null) {
            worker.stop();
        }
    }

    private static Connect<?> startWorker(Workload workload) throws IOException {
        Path offsets = Files.createTempFile("rankboard-", ".offsets");
        offsets.toFile().deleteOnExit();
        ClassLoader own = Thread.currentThread().getContextClassLoader();
        try {
            return new ConnectStandalone()
                    .startConnect(Map.of(
                            "bootstrap.servers", workload.broker.bootstrap(),
                            "listeners", "http://127.0.0.1:" + Server.freePort(),
                            "offset.storage.file.filename", offsets.toString(),
                            "plugin.discovery", "service_load",
                            "key.converter", "org.apache.kafka.connect.storage.StringConverter",
                            "value.converter", "org.apache.kafka.connect.json.JsonConverter",
                            "value.converter.schemas.enable", "false"));
        } finally {
            Thread.currentThread().setContextClassLoader(own);
        }
    }

    @Override
    public long progress(Server server) {
        long sum = 0;
        for (int partition = 0; partition < Workload.PARTITIONS; partition++) {
            sum += Long.parseLong(server.call("RANK.SOURCE", Store.KEY, run + ":" + Workload.TOPIC + "-" + partition)
                    .toString());
        }
        return sum;
    }
}
