package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.rankboard.testkit.Await;
import io.rankboard.testkit.Server;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.springframework.boot.SpringApplication;
import org.springframework.context.ConfigurableApplicationContext;

/** The shop over HTTP, with a real server that is absent, then hangs, and then crashes. */
class ShopTest {
    private static final String STAFF_PICKS = "[{\"rank\":1,\"product\":\"rug\",\"sold\":0,";
    private static final String TWO_LAMPS = "[{\"rank\":1,\"product\":\"lamp\",\"sold\":2,\"revenue\":99.80}]";
    private static final String THREE_LAMPS = "[{\"rank\":1,\"product\":\"lamp\",\"sold\":3,\"revenue\":149.70}]";

    private final HttpClient http = HttpClient.newHttpClient();
    private String address;

    @Test
    void itKeepsServingWhileRedisIsDown() throws Exception {
        try (Server redis = Server.start("appendonly yes", "appendfsync always")) {
            redis.kill();
            try (ConfigurableApplicationContext shop =
                    SpringApplication.run(Shop.class, "--server.port=0", "--spring.data.redis.port=" + redis.port())) {
                address = "http://127.0.0.1:" + shop.getEnvironment().getProperty("local.server.port");
                expect("/bestsellers", 200, STAFF_PICKS, "\"delayed\":true", "FALLBACK");
                expect("/actuator/health", 503, "\"rankboard\"", "\"error\"");
                expect("/actuator/health/readiness", 200, "UP");
                assertEquals(503, order(1));

                redis.restart();
                Await.until("an order is taken", () -> order(1) == 200);
                Await.until("another is taken", () -> order(2) == 200);
                awaitLive(TWO_LAMPS);
                Await.until(
                        "a bad view is refused",
                        () -> send("GET", "/bestsellers?view=x:y").statusCode() == 400);

                redis.freeze();
                awaitDelayed(TWO_LAMPS);
                assertEquals(503, order(3));
                expect("/bestsellers?view=day", 200, STAFF_PICKS, "\"delayed\":true");
                redis.thaw();
                Await.until("the same order is taken", () -> order(3) == 200);
                awaitLive(THREE_LAMPS);

                redis.kill();
                awaitDelayed(THREE_LAMPS);
                redis.restart();
                awaitLive(THREE_LAMPS);
                Await.until(
                        "it is healthy", () -> send("GET", "/actuator/health").statusCode() == 200);
                String meter = expect("/actuator/metrics/rankboard.writes?tag=result:done", 200, "example:bestsellers");
                assertTrue(meter.contains("\"COUNT\",\"value\":3.0"), meter);
            }
        }
    }

    /** Until its last read has left the cache, the shop does not know of the outage. No request may fail meanwhile. */
    private void awaitDelayed(String rows) {
        Await.until(
                "the page is marked", () -> expect("/bestsellers", 200, rows).contains("\"delayed\":true"));
    }

    private void awaitLive(String rows) {
        Await.until("the page is up to date", () -> {
            String page = expect("/bestsellers", 200);
            return page.contains(rows) && page.contains("\"delayed\":false");
        });
    }

    private int order(int number) throws Exception {
        return send("PUT", "/products/lamp/orders/" + number).statusCode();
    }

    private String expect(String path, int status, String... parts) throws Exception {
        HttpResponse<String> response = send("GET", path);
        assertEquals(status, response.statusCode(), response.body());
        for (String part : parts) {
            assertTrue(response.body().contains(part), response.body());
        }
        return response.body();
    }

    private HttpResponse<String> send(String method, String path) throws Exception {
        HttpRequest request = HttpRequest.newBuilder(URI.create(address + path))
                .method(method, HttpRequest.BodyPublishers.noBody())
                .timeout(Duration.ofSeconds(30))
                .build();
        return http.send(request, HttpResponse.BodyHandlers.ofString());
    }
}
