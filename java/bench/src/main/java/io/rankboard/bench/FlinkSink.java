package io.rankboard.bench;

import io.rankboard.client.Write;
import io.rankboard.flink.RankboardSink;
import io.rankboard.testkit.Server;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.KafkaSourceBuilder;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.formats.json.JsonDeserializationSchema;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.FileUtils;

/** The sink in one of its modes, in a MiniCluster that takes a checkpoint each second. */
public final class FlinkSink implements Contender {
    // The job runs in this JVM, and one at a time.
    private static volatile boolean reading;
    private static volatile long[] scoresBefore;

    private final boolean withVersions;
    private int runs;
    private CompletableFuture<?> ended;
    private int events;

    /** An event of the topic. */
    public record Event(String member, long points) {}

    FlinkSink(boolean withVersions) {
        this.withVersions = withVersions;
    }

    @Override
    public String name() {
        return withVersions ? "Flink sink, with versions" : "Flink sink, exactly once";
    }

    @Override
    public Store store() {
        return Store.BOARD;
    }

    @Override
    public AutoCloseable start(Workload workload, Server server, int consumers) throws Exception {
        events = workload.events;
        return run(
                source(workload, Workload.TOPIC).setBounded(OffsetsInitializer.latest()), workload, server, consumers);
    }

    /** Follows another topic, whose events are added to the scores that the runs so far have left. */
    AutoCloseable follow(Workload workload, String topic, Server server) throws Exception {
        return run(source(workload, topic), workload, server, 1);
    }

    private static KafkaSourceBuilder<Event> source(Workload workload, String topic) {
        return KafkaSource.<Event>builder()
                .setBootstrapServers(workload.broker.bootstrap())
                .setTopics(topic)
                .setValueOnlyDeserializer(new JsonDeserializationSchema<>(Event.class));
    }

    private AutoCloseable run(KafkaSourceBuilder<Event> source, Workload workload, Server server, int parallelism)
            throws Exception {
        reading = false;
        scoresBefore = workload.scoresAfter(runs);
        long firstVersion = (long) ++runs << 32;
        Path checkpoints = Files.createTempDirectory("rankboard-checkpoints-");
        Configuration settings = new Configuration()
                .set(RestOptions.BIND_ADDRESS, "127.0.0.1")
                .set(CheckpointingOptions.CHECKPOINTING_INTERVAL, Duration.ofSeconds(1))
                .set(
                        CheckpointingOptions.CHECKPOINTS_DIRECTORY,
                        checkpoints.toUri().toString());
        StreamExecutionEnvironment flink = StreamExecutionEnvironment.createLocalEnvironment(parallelism, settings);
        DataStream<Tuple3<String, Long, Long>> stream = flink.fromSource(
                        source.build(), WatermarkStrategy.noWatermarks(), "events")
                .map(FlinkSink::read)
                .returns(Types.TUPLE(Types.STRING, Types.LONG, Types.LONG));
        RankboardSink sink =
                RankboardSink.to(server.url(), Store.KEY).name("run" + runs).confirmedBy(0);
        if (withVersions) {
            stream.keyBy(sum -> sum.f0)
                    .reduce((a, b) -> Tuple3.of(a.f0, a.f1 + b.f1, a.f2 + b.f2))
                    .sinkTo(sink.withVersions(sum -> Write.set(sum.f0, scoresBefore[Workload.index(sum.f0)] + sum.f1)
                            .version(firstVersion + sum.f2)));
        } else {
            stream.sinkTo(sink.exactlyOnce(event -> Write.incr(event.f0, event.f1)));
        }
        JobClient job = flink.executeAsync();
        ended = job.getJobExecutionResult();
        return () -> {
            if (!ended.isDone()) {
                job.cancel();
                ended.handle((result, cancelled) -> result).join();
            }
            FileUtils.deleteDirectoryQuietly(checkpoints.toFile());
        };
    }

    private static Tuple3<String, Long, Long> read(Event event) {
        if (!reading) {
            reading = true;
        }
        return Tuple3.of(event.member(), event.points(), 1L);
    }

    /** A checkpoint's events arrive long after they are read, so the first arrival would be too late a start. */
    @Override
    public boolean hasBegun(Server server) {
        return reading;
    }

    @Override
    public long progress(Server server) {
        return ended.isDone() ? events : 0;
    }
}
