package io.rankboard.connect;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.rankboard.testkit.Scores;
import io.rankboard.testkit.Server;
import java.io.File;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Runs after {@code package}, in a worker that has nothing of ours but the packed folder. */
@ExtendWith(Shared.class)
class PackedPluginIT {
    @Test
    void itLoadsThroughThePluginPathAndFeedsABoard() throws Exception {
        String kafkaAlone = Arrays.stream(System.getProperty("java.class.path").split(File.pathSeparator))
                .filter(entry -> entry.endsWith(".jar"))
                .filter(entry ->
                        !new File(entry).getName().matches("(rankboard|lettuce|netty|reactor|reactive|redis)-.*"))
                .collect(Collectors.joining(File.pathSeparator));
        Map<String, String> plugins = Map.of("plugin.path", System.getProperty("plugin.path"));
        try (Server server = Server.start();
                Worker worker = Worker.inOwnProcess(Shared.BROKER, "packed", kafkaAlone, plugins);
                Pipeline pipeline = new Pipeline(server.url(), 2, worker)) {
            List<String> versions =
                    worker.call("GET", "/connector-plugins", null).findValuesAsText("version");
            assertEquals(List.of(System.getProperty("plugin.version")), versions);
            pipeline.configure();
            pipeline.sendOrders(1_000);
            pipeline.awaitSum(() -> Scores.of(server, Pipeline.BOARD));
        }
    }
}
