package io.rankboard.spring;

import static io.rankboard.spring.App.ONE_BOARD;
import static io.rankboard.spring.App.UNCACHED;
import static io.rankboard.spring.App.prompt;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.rankboard.spring.Answer.Origin;
import io.rankboard.testkit.Await;
import io.rankboard.testkit.Cluster;
import io.rankboard.testkit.Server;
import java.io.File;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.SmartLifecycle;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.RedisStaticMasterReplicaConfiguration;
import org.springframework.data.redis.connection.jedis.JedisConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/** Factories that the application makes and runs itself, and applications that lack the optional libraries. */
class FactoriesTest {
    @Test
    void lettuceMayStartLateAndStopMeanwhile() {
        try (Server server = Server.start()) {
            startLate(lazy(new LettuceConnectionFactory("127.0.0.1", server.port())));
        }
    }

    @Test
    void soMayItsClusterClient() {
        try (Cluster cluster = Cluster.start(false)) {
            List<String> seed = List.of("127.0.0.1:" + cluster.nodes().get(0).port());
            startLate(lazy(new LettuceConnectionFactory(new RedisClusterConfiguration(seed))));
        }
    }

    @Test
    void soMayJedis() {
        try (Server server = Server.start()) {
            var factory = new JedisConnectionFactory(new RedisStandaloneConfiguration("127.0.0.1", server.port()));
            factory.setEarlyStartup(false);
            factory.setAutoStartup(false);
            startLate(factory);
        }
    }

    private static LettuceConnectionFactory lazy(LettuceConnectionFactory factory) {
        factory.setEarlyStartup(false);
        factory.setAutoStartup(false);
        return factory;
    }

    private static <F extends RedisConnectionFactory & SmartLifecycle> void startLate(F factory) {
        try (App app = App.start(ONE_BOARD + UNCACHED + "spring.main.lazy-initialization: true", factory)) {
            Read<Long> count = app.board().count();
            assertEquals(Origin.FALLBACK, count.orElse(() -> -1L).origin());
            factory.start();
            assertEquals(0, prompt(count).value());
            factory.stop();
            assertEquals(Origin.LAST_GOOD, count.orThrow().origin());
            factory.start();
            Await.until("it takes writes again", () -> app.board().incr("mira", 1) != null);
            Await.until("it reads again", () -> prompt(count).value() == 1);
        }
    }

    @Test
    void aStaticListOfNodesIsRefusedByName() {
        try (Server server = Server.start()) {
            var factory =
                    new LettuceConnectionFactory(new RedisStaticMasterReplicaConfiguration("127.0.0.1", server.port()));
            RuntimeException error =
                    assertThrows(RuntimeException.class, () -> App.start(ONE_BOARD + App.PATIENT, factory));
            assertTrue(SettingsTest.messages(error).contains("name the primary alone"));
        }
    }

    @EnableAutoConfiguration
    static class Bare {
        public static void main(String[] args) {
            try (ConfigurableApplicationContext context = SpringApplication.run(Bare.class, args)) {
                Leaderboard board = context.getBean(Leaderboards.class).get("game");
                board.incr("mira", 5);
                System.out.println("top: " + board.top(1).orThrow().value());
            }
        }
    }

    @Test
    void itRunsWithoutLettuceMicrometerAndActuator() throws Exception {
        String classes = Arrays.stream(System.getProperty("java.class.path").split(File.pathSeparator))
                .filter(jar -> !jar.matches(
                        ".*/(lettuce|netty|reactor|micrometer-core|spring-boot-(health|actuator))[^/]*jar"))
                .collect(Collectors.joining(File.pathSeparator));
        try (Server server = Server.start()) {
            Process process = new ProcessBuilder(
                            Path.of(System.getProperty("java.home"), "bin", "java")
                                    .toString(),
                            "-XX:TieredStopAtLevel=1",
                            "-cp",
                            classes,
                            Bare.class.getName(),
                            "--spring.data.redis.url=" + server.url(),
                            "--rankboard.boards[0].name=game",
                            "--rankboard.reads.timeout=60s",
                            "--rankboard.writes.timeout=60s")
                    .redirectErrorStream(true)
                    .start();
            String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
            assertEquals(0, process.waitFor(), output);
            assertTrue(output.contains("top: [1 mira 5]"), output);
        }
    }
}
