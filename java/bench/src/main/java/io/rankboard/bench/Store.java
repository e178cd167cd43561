package io.rankboard.bench;

import io.rankboard.testkit.Server;
import java.util.ArrayList;
import java.util.List;

/** What a contender writes to. It is filled and read back without the client. */
enum Store {
    BOARD {
        @Override
        void add(Server server, long[] scores, int from) {
            List<Object> words = new ArrayList<>(List.of("RANK.MSET", KEY, PAGE));
            for (int i = from; i < from + PAGE; i++) {
                words.addAll(List.of(Workload.name(i), scores[i]));
            }
            server.call(words.toArray());
        }

        @Override
        List<?> page(Server server, int from) {
            return server.list("RANK.TOP", KEY, PAGE, "OFFSET", from).stream()
                    .flatMap(row -> ((List<?>) row).stream().skip(1))
                    .toList();
        }
    },
    SORTED_SET {
        @Override
        void add(Server server, long[] scores, int from) {
            List<Object> words = new ArrayList<>(List.of("ZADD", KEY));
            for (int i = from; i < from + PAGE; i++) {
                words.addAll(List.of(scores[i], Workload.name(i)));
            }
            server.call(words.toArray());
        }

        @Override
        List<?> page(Server server, int from) {
            return server.list("ZRANGE", KEY, from, from + PAGE - 1, "WITHSCORES");
        }
    };

    static final String KEY = "scores";
    private static final int PAGE = 5_000;

    abstract void add(Server server, long[] scores, int from);

    /** Members and scores in turn. */
    abstract List<?> page(Server server, int from);

    void fill(Server server, long[] scores) {
        for (int from = 0; from < scores.length; from += PAGE) {
            add(server, scores, from);
        }
    }

    void check(Server server, long[] expected) {
        int members = 0;
        for (int from = 0; from == members; from += PAGE) {
            List<?> page = page(server, from);
            for (int i = 0; i < page.size(); i += 2) {
                long score = expected[Workload.index(page.get(i).toString())];
                if (Long.parseLong(page.get(i + 1).toString()) != score) {
                    throw new IllegalStateException(page.get(i) + " has " + page.get(i + 1) + " and not " + score);
                }
                members++;
            }
        }
        if (members != expected.length) {
            throw new IllegalStateException("there are " + members + " members and not " + expected.length);
        }
    }
}
