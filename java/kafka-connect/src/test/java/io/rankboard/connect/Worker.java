package io.rankboard.connect;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.rankboard.testkit.Await;
import io.rankboard.testkit.Server;
import io.rankboard.testkit.kafka.Broker;
import java.io.IOException;
import java.io.Writer;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import org.apache.kafka.connect.cli.ConnectDistributed;

/** A real Connect worker in distributed mode, driven through its REST interface. */
final class Worker implements AutoCloseable {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    final String id = "127.0.0.1:" + Server.freePort();
    private final Map<String, String> settings = new HashMap<>();
    private Runnable stop;

    private Worker(Broker broker, String cluster) {
        settings.put("bootstrap.servers", broker.bootstrap());
        settings.put("listeners", "http://" + id);
        settings.put("group.id", cluster);
        for (String store : List.of("config", "offset", "status")) {
            settings.put(store + ".storage.topic", cluster + "-" + store);
            settings.put(store + ".storage.replication.factor", "1");
        }
        settings.put("offset.storage.partitions", "1");
        settings.put("status.storage.partitions", "1");
        settings.put("plugin.discovery", "service_load");
        settings.put("key.converter", "org.apache.kafka.connect.storage.StringConverter");
        settings.put("value.converter", "org.apache.kafka.connect.json.JsonConverter");
        settings.put("value.converter.schemas.enable", "false");
        settings.put("offset.flush.interval.ms", "300");
        settings.put("scheduled.rebalance.max.delay.ms", "0");
        for (String client : List.of("", "consumer.")) {
            settings.put(client + "session.timeout.ms", "5000");
            settings.put(client + "heartbeat.interval.ms", "250");
        }
        settings.put("consumer.fetch.max.wait.ms", "100");
    }

    static Worker inThisJvm(Broker broker, String cluster) {
        Worker worker = new Worker(broker, cluster);
        ClassLoader own = Thread.currentThread().getContextClassLoader();
        worker.stop = new ConnectDistributed().startConnect(worker.settings)::stop;
        Thread.currentThread().setContextClassLoader(own);
        return worker.awaitHealth();
    }

    /** Closing this one kills it, with no chance to finish anything. */
    static Worker inOwnProcess(Broker broker, String cluster, String classPath, Map<String, String> more)
            throws IOException {
        Worker worker = new Worker(broker, cluster);
        Properties properties = new Properties();
        properties.putAll(worker.settings);
        properties.putAll(more);
        Path file = Path.of("target", "worker-" + cluster + ".properties");
        try (Writer writer = Files.newBufferedWriter(file)) {
            properties.store(writer, null);
        }
        ProcessBuilder command = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-XX:+UseSerialGC",
                        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
                        ConnectDistributed.class.getName(),
                        file.toString())
                .redirectErrorStream(true)
                .redirectOutput(Path.of("target", "worker-" + cluster + ".log").toFile());
        command.environment().put("CLASSPATH", classPath);
        Process process = command.start();
        worker.stop = () -> process.destroyForcibly().onExit().join();
        Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
        return worker.awaitHealth();
    }

    private Worker awaitHealth() {
        call("GET", "/health", null);
        return this;
    }

    /** It tries again while the cluster starts or rebalances. */
    JsonNode call(String method, String path, Object body) {
        AtomicReference<JsonNode> answer = new AtomicReference<>();
        Await.until(method + " " + path + " succeeds", () -> {
            HttpRequest request = HttpRequest.newBuilder(URI.create("http://" + id + path))
                    .timeout(Duration.ofSeconds(30))
                    .header("Content-Type", "application/json")
                    .method(
                            method,
                            HttpRequest.BodyPublishers.ofString(body == null ? "" : JSON.writeValueAsString(body)))
                    .build();
            HttpResponse<String> response = HTTP.send(request, HttpResponse.BodyHandlers.ofString());
            if (response.statusCode() == 400) {
                throw new AssertionError(response.body());
            } else if (response.statusCode() >= 300) {
                throw new IOException(response.body());
            }
            answer.set(JSON.readTree(response.body()));
            return true;
        });
        return answer.get();
    }

    JsonNode tasks(String connector) {
        return call("GET", "/connectors/" + connector + "/status", null).get("tasks");
    }

    /** Waits until so many tasks run, on exactly these workers. */
    void awaitRunning(String connector, int count, Worker... workers) {
        Set<String> ids = Set.of(workers).stream().map(worker -> worker.id).collect(Collectors.toSet());
        Await.until(count + " tasks run on " + ids, () -> {
            JsonNode tasks = tasks(connector);
            return tasks.size() == count
                    && tasks.findValuesAsText("state").stream().allMatch("RUNNING"::equals)
                    && Set.copyOf(tasks.findValuesAsText("worker_id")).equals(ids);
        });
    }

    @Override
    public void close() {
        stop.run();
    }
}
