package io.rankboard.testkit;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;

/** A server with the module, on a loopback port. RANKBOARD_MODULE and RANKBOARD_SERVER name the two. */
public final class Server implements AutoCloseable {
    private static final Set<Server> RUNNING = ConcurrentHashMap.newKeySet();
    private static final Set<Integer> TAKEN = ConcurrentHashMap.newKeySet();

    static {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> RUNNING.forEach(Server::close)));
    }

    private final int port = freePort();
    private final Path folder;
    private final List<String> command = new ArrayList<>();
    private Process process;

    private Server(List<String> settings, boolean sentinel) {
        try {
            folder = Files.createTempDirectory("rankboard-");
            List<String> lines = new ArrayList<>(List.of("port " + port, "bind 127.0.0.1", "dir \"" + folder + "\""));
            lines.addAll(settings);
            Path config = Files.write(folder.resolve("server.conf"), lines);
            command.add(System.getenv().getOrDefault("RANKBOARD_SERVER", "redis-server"));
            command.add(config.toString());
            command.addAll(sentinel ? List.of("--sentinel") : List.of());
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
        RUNNING.add(this);
        restart();
    }

    /** Each setting is a line of the configuration. It saves nothing by itself, and allows {@code RANK.DEBUG}. */
    public static Server start(String... settings) {
        String module = System.getenv("RANKBOARD_MODULE");
        if (module == null || !Files.isRegularFile(Path.of(module))) {
            throw new IllegalStateException("RANKBOARD_MODULE must name the built module; `make test-java` sees to it");
        }
        List<String> lines = new ArrayList<>(List.of(
                "loadmodule \"" + Path.of(module).toAbsolutePath() + "\"",
                "save \"\"",
                "rank.debug-commands yes",
                "enable-debug-command yes",
                "repl-diskless-sync-delay 0"));
        lines.addAll(List.of(settings));
        return new Server(lines, false);
    }

    static Server startSentinel(String... settings) {
        return new Server(List.of(settings), true);
    }

    /** A port below those that the system gives to outgoing connections, so it stays free across a restart. */
    public static int freePort() {
        while (true) {
            int port = ThreadLocalRandom.current().nextInt(10_000, 30_000);
            try (ServerSocket probe = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
                if (TAKEN.add(probe.getLocalPort())) {
                    return port;
                }
            } catch (IOException inUse) {
                TAKEN.add(port);
            }
        }
    }

    public int port() {
        return port;
    }

    public String url() {
        return "redis://127.0.0.1:" + port;
    }

    /** Gives null, a {@code Long}, a {@code String} or a list of them. An error is an {@code IllegalStateException}. */
    public Object call(Object... words) {
        return Resp.call(port, words);
    }

    public List<?> list(Object... words) {
        return (List<?>) call(words);
    }

    public boolean isPrimary() {
        return list("ROLE").get(0).equals("master");
    }

    /** Starts a replica of this server, and waits until it confirms writes. */
    public Server startReplica() {
        Server replica = start("replicaof 127.0.0.1 " + port);
        awaitReplica(replica);
        return replica;
    }

    /** Waits until the replica has all that this server has written so far. */
    public void awaitReplica(Server replica) {
        Await.until(
                "the replica is connected", () -> replica.list("ROLE").get(3).equals("connected"));
        long written = (Long) list("ROLE").get(1);
        Await.until(
                "the replica has caught up",
                () -> ((List<?>) list("ROLE").get(2))
                        .stream()
                                .map(entry -> (List<?>) entry)
                                .anyMatch(entry -> entry.get(1).equals(String.valueOf(replica.port))
                                        && Long.parseLong(entry.get(2).toString()) >= written));
    }

    /** Cuts off the replicas until {@link #admitReplicas} or a restart, so that a failover loses what comes next. */
    public void cutOffReplicas() {
        call("ACL", "SETUSER", "default", "-psync", "-sync");
        call("CLIENT", "KILL", "TYPE", "replica");
    }

    /** {@code SYNC} stays refused: a replica just denied {@code PSYNC} would join by it, and never confirm a write. */
    public void admitReplicas() {
        call("ACL", "SETUSER", "default", "+psync");
    }

    /** Ends it at once, as a power cut would. */
    public void kill() {
        process.destroyForcibly().onExit().join();
    }

    /** Starts it again on the same port, with whatever it had saved. */
    public void restart() {
        if (process != null) {
            kill();
        }
        File log = folder.resolve("server.log").toFile();
        try {
            process = new ProcessBuilder(command)
                    .redirectErrorStream(true)
                    .redirectOutput(ProcessBuilder.Redirect.appendTo(log))
                    .start();
            Await.until(
                    "the server answers",
                    () -> !process.isAlive() || call("PING").equals("PONG"));
            if (!process.isAlive()) {
                throw new IllegalStateException("the server did not start:\n" + Files.readString(log.toPath()));
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    /** Makes it hang: it takes connections and answers nothing. */
    public void freeze() {
        signal("-STOP");
    }

    public void thaw() {
        signal("-CONT");
    }

    private void signal(String name) {
        try {
            String kill = "kill " + name + " " + process.pid();
            if (new ProcessBuilder("sh", "-c", kill).start().onExit().join().exitValue() != 0) {
                throw new IllegalStateException("could not send " + name + " to the server");
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    @Override
    public void close() {
        if (!RUNNING.remove(this)) {
            return;
        }
        if (process != null) {
            process.descendants().forEach(ProcessHandle::destroyForcibly);
            kill();
        }
        try (Stream<Path> files = Files.walk(folder)) {
            files.sorted(Comparator.reverseOrder()).map(Path::toFile).forEach(File::delete);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
