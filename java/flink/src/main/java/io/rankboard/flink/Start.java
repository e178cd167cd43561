package io.rankboard.flink;

import java.util.Collection;
import org.apache.flink.api.connector.sink2.WriterInitContext;

/** What a task does if it finds no board. */
enum Start {
    /** Creates it, or fails if the sink has no definition. */
    CREATE,
    /** Waits for the first subtask to create it. Only one does, as another cannot tell whether it was lost. */
    AWAIT,
    /** Reports it as lost. */
    RESUME;

    static Start of(Settings settings, WriterInitContext context, Collection<Lane> restored) {
        if (!restored.isEmpty()) {
            return RESUME;
        }
        return settings.definition() == null || context.getTaskInfo().getIndexOfThisSubtask() == 0 ? CREATE : AWAIT;
    }
}
