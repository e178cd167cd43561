package io.rankboard.spring;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.rankboard.client.Row;
import io.rankboard.testkit.Await;
import io.rankboard.testkit.Server;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.env.YamlPropertySourceLoader;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.core.io.ByteArrayResource;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.expression.spel.standard.SpelExpressionParser;

/** A Boot application with the starter. It uses nothing that differs between Boot 3 and 4. */
record App(ConfigurableApplicationContext context) implements AutoCloseable {
    /** For tests that are not about time. */
    static final String PATIENT = """
            rankboard.startup-timeout: 60s
            rankboard.reads.timeout: 60s
            rankboard.writes.timeout: 60s
            """;

    static final String UNCACHED = "rankboard.cache.ttl: 0\n";
    static final String ONE_BOARD = "rankboard.boards: [{name: game}]\n";

    @EnableAutoConfiguration
    static class Main {}

    static String on(String library, int port) {
        return "spring.data.redis: {client-type: %s, host: 127.0.0.1, port: %d}\n".formatted(library, port);
    }

    static App start(String yaml) {
        return start(yaml, null);
    }

    /** With a factory of the test's own, unless that is null. */
    static App start(String yaml, RedisConnectionFactory factory) {
        SpringApplication application = new SpringApplication(Main.class);
        application.setRegisterShutdownHook(false);
        application.addInitializers(context -> {
            try {
                new YamlPropertySourceLoader()
                        .load("yaml", new ByteArrayResource(yaml.getBytes(StandardCharsets.UTF_8)))
                        .forEach(context.getEnvironment().getPropertySources()::addFirst);
            } catch (IOException error) {
                throw new UncheckedIOException(error);
            }
            if (factory != null) {
                ((GenericApplicationContext) context).registerBean(RedisConnectionFactory.class, () -> factory);
            }
        });
        return new App(application.run());
    }

    Leaderboard board() {
        return context.getBean(Leaderboards.class).get("game");
    }

    /** The status and the details, as text. */
    String health() {
        Object indicator = context.getBean("rankboardHealthIndicator");
        return String.valueOf(
                new SpelExpressionParser().parseExpression("health()").getValue(indicator));
    }

    MeterRegistry meters() {
        MeterRegistry registry = new SimpleMeterRegistry();
        context.getBean("rankboardMeters", MeterBinder.class).bindTo(registry);
        return registry;
    }

    /** On a busy machine, any one read may miss a short timeout. */
    static <T> Answer<T> prompt(Read<T> read) {
        AtomicReference<Answer<T>> answer = new AtomicReference<>();
        Await.until(
                "a read is in time",
                () -> !answer.updateAndGet(old -> read.orThrow()).delayed());
        return answer.get();
    }

    static String text(Answer<List<Row>> answer) {
        return answer.value().toString();
    }

    static long calls(Server server, String command) {
        Matcher calls = Pattern.compile("(?i)cmdstat_" + command + ":calls=(\\d+)")
                .matcher(server.call("INFO", "commandstats").toString());
        return calls.find() ? Long.parseLong(calls.group(1)) : 0;
    }

    @Override
    public void close() {
        context.close();
    }
}
