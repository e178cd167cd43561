package io.rankboard.spring;

import io.rankboard.client.Info;
import io.rankboard.client.error.UnreachableException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Future;

/** What every shard's primary says just now, for the health indicators of both Boot versions. */
record Checkup(boolean up, Map<String, Object> details) {
    static Checkup of(Leaderboards boards) {
        long deadline = Workers.deadline(Clients.PATIENCE);
        Map<Leaderboard, Future<Info>> asked = new LinkedHashMap<>();
        for (Leaderboard board : boards.all()) {
            asked.put(
                    board,
                    boards.readers.submit(
                                    deadline,
                                    () -> board.opener.await(deadline).reads().info())
                            .result);
        }
        boolean up = true;
        Map<String, Object> details = new LinkedHashMap<>();
        for (Leaderboard board : asked.keySet()) {
            try {
                Info info =
                        Workers.await(asked.get(board), deadline, () -> new UnreachableException("no answer in time"));
                details.put(board.name(), Map.of("members", info.members(), "memory", info.memory()));
                board.monitor.worked();
            } catch (RuntimeException error) {
                up = false;
                details.put(board.name(), Map.of("error", String.valueOf(error.getMessage())));
                board.monitor.failed(error);
            }
        }
        return new Checkup(up, details);
    }
}
