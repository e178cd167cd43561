package io.rankboard.flink;

import io.rankboard.testkit.Await;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.executiongraph.AccessExecutionGraph;
import org.apache.flink.runtime.executiongraph.AccessExecutionVertex;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.SavepointRestoreSettings;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.ExceptionUtils;

/** A MiniCluster with one task manager, which runs one job at a time. */
final class Flink {
    private final Path folder;
    private final MiniCluster cluster;
    private int taskManager;
    private JobID job;

    Flink(Path folder) throws Exception {
        this.folder = folder;
        Configuration settings = new Configuration().set(RestOptions.BIND_ADDRESS, "127.0.0.1");
        cluster = new MiniCluster(new MiniClusterConfiguration.Builder()
                .setConfiguration(settings)
                .withRandomPorts()
                .setNumSlotsPerTaskManager(3)
                .build());
        cluster.start();
    }

    StreamExecutionEnvironment environment(int parallelism, Duration checkpointTimeout) {
        Configuration settings = new Configuration()
                .set(CheckpointingOptions.CHECKPOINTING_INTERVAL, Duration.ofMillis(200))
                .set(CheckpointingOptions.CHECKPOINTING_TIMEOUT, checkpointTimeout)
                .set(CheckpointingOptions.CHECKPOINTS_DIRECTORY, folder.toUri().toString())
                .set(RestartStrategyOptions.RESTART_STRATEGY, "fixed-delay")
                .set(RestartStrategyOptions.RESTART_STRATEGY_FIXED_DELAY_ATTEMPTS, 1_000)
                .set(RestartStrategyOptions.RESTART_STRATEGY_FIXED_DELAY_DELAY, Duration.ofMillis(100));
        return new StreamExecutionEnvironment(settings).setParallelism(parallelism);
    }

    void submit(StreamExecutionEnvironment environment, String savepoint) {
        JobGraph graph = environment.getStreamGraph().getJobGraph();
        if (savepoint != null) {
            graph.setSavepointRestoreSettings(SavepointRestoreSettings.forPath(savepoint, false));
        }
        job = cluster.submitJob(graph).join().getJobID();
    }

    void awaitRunning() {
        Await.until("every task runs", () -> {
            for (AccessExecutionVertex vertex : graph().getAllExecutionVertices()) {
                if (vertex.getExecutionState() != ExecutionState.RUNNING) {
                    return false;
                }
            }
            return graph().getState() == JobStatus.RUNNING;
        });
    }

    /** Waits until a checkpoint that begins after this call has completed. */
    void awaitCheckpoint() {
        awaitRunning();
        long before = graph().getCheckpointStatsSnapshot().getCounts().getNumberOfCompletedCheckpoints();
        Await.until(
                "a checkpoint completes",
                () -> graph().getCheckpointStatsSnapshot().getCounts().getNumberOfCompletedCheckpoints() > before + 1);
    }

    int restarts() {
        return graph().getAllExecutionVertices()
                .iterator()
                .next()
                .getCurrentExecutionAttempt()
                .getAttemptNumber();
    }

    void replaceTaskManager() throws Exception {
        int before = restarts();
        cluster.terminateTaskManager(taskManager++).join();
        cluster.startTaskManager();
        Await.until("the job restarts", () -> restarts() > before);
    }

    String stopWithSavepoint() {
        awaitRunning();
        return cluster.stopWithSavepoint(job, folder.toUri().toString(), false, SavepointFormatType.CANONICAL)
                .join();
    }

    /** Waits for the job's end, and gives what it failed with, or nothing. */
    String awaitEnd() {
        return cluster.requestJobResult(job)
                .join()
                .getSerializedThrowable()
                .map(ExceptionUtils::stringifyException)
                .orElse("");
    }

    void cancel() {
        if (job != null) {
            cluster.cancelJob(job).handle((done, ended) -> done).join();
            awaitEnd();
        }
    }

    void close() {
        cluster.closeAsync().join();
    }

    private AccessExecutionGraph graph() {
        return cluster.getExecutionGraph(Objects.requireNonNull(job)).join();
    }
}
