package io.rankboard.testkit;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Reads a board back without the client. */
public final class Scores {
    private static final int PAGE = 5_000;

    private Scores() {}

    /** Every member of one key with its score, whose values have spaces between them. */
    public static Map<String, String> of(Server server, String key) {
        Map<String, String> scores = new TreeMap<>();
        for (int offset = 0; offset == scores.size(); offset += PAGE) {
            for (Object item : server.list("RANK.TOP", key, PAGE, "OFFSET", offset)) {
                List<?> row = (List<?>) item;
                List<?> values = row.get(2) instanceof List<?> several ? several : List.of(row.get(2));
                scores.put(
                        row.get(1).toString(),
                        String.join(" ", values.stream().map(String::valueOf).toList()));
            }
        }
        return scores;
    }

    public static Map<String, String> of(Cluster cluster, String name, int shards) {
        Map<String, String> scores = new TreeMap<>();
        for (int shard = 0; shard < shards; shard++) {
            scores.putAll(of(cluster.primaryOf(name + ":" + shard), name + ":" + shard));
        }
        return scores;
    }
}
