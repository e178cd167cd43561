package io.rankboard.testkit.kafka;

import io.rankboard.testkit.Await;
import io.rankboard.testkit.Server;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.metadata.storage.Formatter;
import org.apache.kafka.server.common.MetadataVersion;

/**
 * One real Kafka broker in this JVM, on loopback ports. It is started as Kafka's own launcher does it, since
 * {@code KafkaClusterTestKit} listens on every interface.
 */
public final class Broker implements AutoCloseable {
    private final String address = "127.0.0.1:" + Server.freePort();
    private final Path folder;
    private final KafkaRaftServer server;
    private final Admin admin;

    private Broker() throws Exception {
        folder = Files.createTempDirectory("rankboard-kafka-");
        new Formatter()
                .setPrintStream(new PrintStream(OutputStream.nullOutputStream()))
                .setClusterId(Uuid.randomUuid().toString())
                .setNodeId(1)
                .setControllerListenerName("CONTROLLER")
                .setReleaseVersion(MetadataVersion.LATEST_PRODUCTION)
                .addDirectory(folder.toString())
                .setMetadataLogDirectory(folder.toString())
                .run();
        server = new KafkaRaftServer(KafkaConfig.fromProps(settings(), false), Time.SYSTEM);
        server.startup();
        admin = Admin.create(Map.of("bootstrap.servers", address));
    }

    public static Broker start() {
        try {
            return new Broker();
        } catch (Exception error) {
            throw new IllegalStateException("the broker did not start", error);
        }
    }

    private Properties settings() {
        String controller = "127.0.0.1:" + Server.freePort();
        Properties settings = new Properties();
        settings.put("process.roles", "broker,controller");
        settings.put("node.id", "1");
        settings.put("listeners", "PLAINTEXT://" + address + ",CONTROLLER://" + controller);
        settings.put("controller.listener.names", "CONTROLLER");
        settings.put("controller.quorum.voters", "1@" + controller);
        settings.put("log.dirs", folder.toString());
        settings.put("auto.create.topics.enable", "false");
        for (String log : List.of("offsets.topic", "transaction.state.log")) {
            settings.put(log + ".replication.factor", "1");
            settings.put(log + ".num.partitions", "1");
        }
        settings.put("transaction.state.log.min.isr", "1");
        settings.put("group.initial.rebalance.delay.ms", "0");
        settings.put("group.min.session.timeout.ms", "1000");
        // Records may carry old times, and a busy machine must not fence the only broker.
        settings.put("log.retention.ms", "-1");
        settings.put("broker.session.timeout.ms", "120000");
        settings.put("controlled.shutdown.enable", "false");
        settings.put("log.cleaner.dedupe.buffer.size", "2097152");
        return settings;
    }

    /** The value for {@code bootstrap.servers}. */
    public String bootstrap() {
        return address;
    }

    /** The broker closes it. */
    public Admin admin() {
        return admin;
    }

    /** Creates a topic, and waits until all its partitions are served. */
    public void createTopic(String name, int partitions) {
        admin.createTopics(List.of(new NewTopic(name, partitions, (short) 1)))
                .all()
                .toCompletionStage()
                .toCompletableFuture()
                .join();
        Map<TopicPartition, OffsetSpec> ends = IntStream.range(0, partitions)
                .boxed()
                .collect(Collectors.toMap(i -> new TopicPartition(name, i), i -> OffsetSpec.latest()));
        Await.until(
                "the topic is served", () -> admin.listOffsets(ends).all().get().size() == partitions);
    }

    /** A new producer of text, which the caller closes. */
    public Producer<String, String> producer() {
        return new KafkaProducer<>(
                Map.of("bootstrap.servers", address, "batch.size", 256 * 1024),
                new StringSerializer(),
                new StringSerializer());
    }

    @Override
    public void close() {
        admin.close();
        server.shutdown();
        server.awaitShutdown();
        try (Stream<Path> files = Files.walk(folder)) {
            files.sorted(Comparator.reverseOrder()).map(Path::toFile).forEach(File::delete);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
