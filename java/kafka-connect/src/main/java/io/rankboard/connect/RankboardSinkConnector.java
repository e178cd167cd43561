package io.rankboard.connect;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.kafka.common.config.Config;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.sink.SinkConnector;

/** Feeds topics into a board, so that each record counts once. */
public final class RankboardSinkConnector extends SinkConnector {
    static final String VERSION =
            Objects.requireNonNullElse(RankboardSinkConnector.class.getPackage().getImplementationVersion(), "unknown");

    private Map<String, String> config;

    @Override
    public String version() {
        return VERSION;
    }

    @Override
    public ConfigDef config() {
        return Settings.DEFINITIONS;
    }

    /** It contacts no server, so a connector can be changed during an outage. */
    @Override
    public Config validate(Map<String, String> proposed) {
        return Settings.validate(proposed);
    }

    @Override
    public void start(Map<String, String> config) {
        this.config = config;
    }

    @Override
    public Class<? extends Task> taskClass() {
        return RankboardSinkTask.class;
    }

    @Override
    public List<Map<String, String>> taskConfigs(int tasks) {
        return Collections.nCopies(tasks, config);
    }

    @Override
    public void stop() {}
}
