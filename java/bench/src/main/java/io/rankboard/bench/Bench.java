package io.rankboard.bench;

import com.sun.management.OperatingSystemMXBean;
import io.rankboard.testkit.Await;
import io.rankboard.testkit.Server;
import io.rankboard.testkit.kafka.Broker;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.ToDoubleFunction;

/** Measures events a second from a full topic into a million members. The contenders take turns. */
public final class Bench {
    /** Kafka's default. */
    static final int POLL_RECORDS = Integer.getInteger("poll", 500);

    private static final int EVENTS = Integer.getInteger("events", 1_000_000);
    private static final int ROUNDS = Integer.getInteger("rounds", 3);
    private static final int MOST_CONSUMERS = 2;

    /** The first is the one that the others are compared with. */
    private static final List<Contender> CONTENDERS =
            List.of(new PlainConsumer(), new ConnectSink(), new FlinkSink(false), new FlinkSink(true));

    private record Entry(Contender contender, int consumers) {}

    /** The CPU times are microseconds for each event. */
    private record Result(double rate, double serverCpu, double javaCpu) {}

    private record Mark(long events, long nanos, double serverSeconds, long javaNanos) {
        static Mark take(Contender contender, Server server) {
            return new Mark(
                    contender.progress(server),
                    System.nanoTime(),
                    Double.parseDouble(info(server, "used_cpu_sys"))
                            + Double.parseDouble(info(server, "used_cpu_user")),
                    ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class)
                            .getProcessCpuTime());
        }

        Result since(Mark first) {
            double count = events - first.events;
            return new Result(
                    count * 1e9 / (nanos - first.nanos),
                    (serverSeconds - first.serverSeconds) * 1e6 / count,
                    (javaNanos - first.javaNanos) / 1e3 / count);
        }
    }

    private Bench() {}

    public static void main(String[] arguments) {
        int status = 0;
        try (Broker broker = Broker.start()) {
            try {
                run(new Workload(broker, EVENTS));
            } finally {
                CONTENDERS.forEach(Contender::finish);
            }
        } catch (Exception | AssertionError error) {
            error.printStackTrace();
            status = 1;
        }
        System.exit(status);
    }

    /** Round 0 is for the compiler, and is not counted. The servers end with the JVM. */
    private static void run(Workload workload) throws Exception {
        Map<Contender, Server> servers = new HashMap<>();
        for (Contender contender : CONTENDERS) {
            servers.put(contender, Server.start());
            contender.store().fill(servers.get(contender), workload.scoresAfter(0));
        }
        System.err.println("Redis " + info(servers.get(CONTENDERS.get(0)), "redis_version"));
        Map<Entry, List<Result>> results = new LinkedHashMap<>();
        int passes = 0;
        for (int round = 0; round <= ROUNDS; round++) {
            for (int consumers = 1; consumers <= MOST_CONSUMERS; consumers++) {
                long[] expected = workload.scoresAfter(++passes);
                for (Contender contender : CONTENDERS) {
                    Entry entry = new Entry(contender, consumers);
                    Result result = measure(workload, entry, servers.get(contender));
                    contender.store().check(servers.get(contender), expected);
                    System.err.printf(
                            Locale.ROOT,
                            "Round %d: %s with %d, %,.0f a second%n",
                            round,
                            contender.name(),
                            consumers,
                            result.rate);
                    if (round > 0) {
                        results.computeIfAbsent(entry, key -> new ArrayList<>()).add(result);
                    }
                }
            }
        }
        print(results);
        System.out.println("\n| Pipeline | Median delay | 99th percentile |\n|---|---|---|");
        for (Contender contender : CONTENDERS) {
            if (contender instanceof FlinkSink sink) {
                System.out.println(Delay.measure(sink, workload, servers.get(sink)));
            }
        }
    }

    /** The clock starts at the first event that arrives, so starting up and joining a group are left out. */
    private static Result measure(Workload workload, Entry entry, Server server) throws Exception {
        Contender contender = entry.contender;
        AutoCloseable running = contender.start(workload, server, entry.consumers);
        try (running) {
            Await.until("the first event arrives", () -> contender.hasBegun(server));
            Mark first = Mark.take(contender, server);
            Await.until("the last event arrives", () -> contender.progress(server) >= workload.events);
            return Mark.take(contender, server).since(first);
        }
    }

    private static String info(Server server, String name) {
        return server.call("INFO", "server", "cpu")
                .toString()
                .lines()
                .filter(line -> line.startsWith(name + ":"))
                .findFirst()
                .orElseThrow()
                .substring(name.length() + 1);
    }

    private static void print(Map<Entry, List<Result>> results) {
        System.out.println("| Pipeline | Consumers | Events a second | Runs | Ratio | Redis CPU | Java CPU |");
        System.out.println("|---|---|---|---|---|---|---|");
        results.forEach((entry, runs) -> System.out.printf(
                Locale.ROOT,
                "| %s | %d | %,.0f | %d: %,.0f–%,.0f | %.2f× | %.2f µs | %.2f µs |%n",
                entry.contender.name(),
                entry.consumers,
                median(runs, Result::rate),
                runs.size(),
                runs.stream().mapToDouble(Result::rate).min().orElseThrow(),
                runs.stream().mapToDouble(Result::rate).max().orElseThrow(),
                median(runs, Result::rate)
                        / median(results.get(new Entry(CONTENDERS.get(0), entry.consumers)), Result::rate),
                median(runs, Result::serverCpu),
                median(runs, Result::javaCpu)));
    }

    private static double median(List<Result> runs, ToDoubleFunction<Result> figure) {
        double[] sorted = runs.stream().mapToDouble(figure).sorted().toArray();
        return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
    }
}
