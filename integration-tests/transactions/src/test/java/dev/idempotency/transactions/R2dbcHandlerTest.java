package dev.idempotency.transactions;

import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.Idempotent;
import dev.idempotency.Operator;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.WebApplicationType;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.r2dbc.core.DatabaseClient;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;
import reactor.core.publisher.Mono;

/** A transactional WebFlux handler on the R2DBC store, with each database's driver. */
class R2dbcHandlerTest {

  private static final Duration TIMEOUT = Duration.ofSeconds(60);

  @TestInstance(TestInstance.Lifecycle.PER_CLASS)
  @ExtendWith(BlockingCallDetector.class)
  abstract static class DatabaseTests {

    private final HttpClient client = HttpClient.newHttpClient();
    private final ConfigurableApplicationContext context;
    private final DatabaseClient database;

    DatabaseTests(ServerKind kind) {
      context =
          R2dbcApplication.createBuilder(
                  Server.getShared(kind).createDatabase().getR2dbcUrl(), OrderController.class)
              .web(WebApplicationType.REACTIVE)
              .properties(
                  "spring.autoconfigure.exclude=org.springframework.boot.tomcat.autoconfigure.reactive.TomcatReactiveWebServerAutoConfiguration",
                  "server.address=127.0.0.1",
                  "server.port=0",
                  "server.shutdown=immediate",
                  "idempotency.store=r2dbc",
                  "idempotency.http.shared=true",
                  "idempotency.http.max-wait=60s")
              .run();
      database = context.getBean(DatabaseClient.class);
      database.sql("CREATE TABLE effect (name VARCHAR(100))").then().block(TIMEOUT);
    }

    @AfterAll
    void close() {
      client.close();
      context.close();
    }

    private CompletableFuture<HttpResponse<String>> post(String key, String action) {
      String port = context.getEnvironment().getRequiredProperty("local.server.port");
      return client.sendAsync(
          HttpRequest.newBuilder(
                  URI.create("http://127.0.0.1:%s/orders/%s".formatted(port, action)))
              .header("Idempotency-Key", key)
              .timeout(TIMEOUT)
              .POST(HttpRequest.BodyPublishers.noBody())
              .build(),
          HttpResponse.BodyHandlers.ofString());
    }

    private long countEffects(String key) {
      return database
          .sql("SELECT COUNT(*) FROM effect WHERE name = :key")
          .bind("key", key)
          .mapValue(Long.class)
          .one()
          .block(TIMEOUT);
    }

    @Test
    void concurrentDuplicatesHaveOneEffectAndOneResponse() {
      String key = TestApplications.createKey();

      List<HttpResponse<String>> responses =
          Stream.generate(() -> post(key, "place")).limit(16).toList().stream()
              .map(CompletableFuture::join)
              .toList();

      assertThat(responses).map(HttpResponse::statusCode).containsOnly(201);
      assertThat(responses).map(HttpResponse::body).containsOnly(responses.getFirst().body());
      assertThat(responses)
          .filteredOn(each -> each.headers().firstValue("Idempotent-Replayed").isPresent())
          .hasSize(15);
      assertThat(post(key, "reject").join().statusCode()).isEqualTo(422);
      assertThat(countEffects(key)).isOne();
    }

    @Test
    void rollbackFreesKeyAndCommittedErrorResponseIsReplayed() {
      String key = TestApplications.createKey();

      assertThat(post(key, "fail").join().statusCode()).isEqualTo(502);
      assertThat(countEffects(key)).isZero();

      HttpResponse<String> rejected = post(key, "reject").join();
      assertThat(rejected.statusCode()).isEqualTo(400);
      assertThat(post(key, "reject").join().body()).isEqualTo(rejected.body());
      assertThat(countEffects(key)).isOne();
    }

    @Test
    void operatorFindsAndForgetsRecord() {
      String key = TestApplications.createKey();
      Operator operator = context.getBean(Operator.class);
      post(key, "place").join();

      assertThat(operator.find("orders", "", key).orElseThrow().status()).isEqualTo("COMPLETED");
      operator.forget("orders", "", key);
      post(key, "place").join();

      assertThat(countEffects(key)).isEqualTo(2);
    }
  }

  @Nested
  class PostgreSql extends DatabaseTests {
    PostgreSql() {
      super(ServerKind.POSTGRESQL);
    }
  }

  @Nested
  @Tag("slow")
  class MySql extends DatabaseTests {
    MySql() {
      super(ServerKind.MYSQL);
    }
  }

  @Nested
  @Tag("slow")
  class MariaDb extends DatabaseTests {
    MariaDb() {
      super(ServerKind.MARIADB);
    }
  }

  @RestController
  static class OrderController {

    private final DatabaseClient database;

    OrderController(DatabaseClient database) {
      this.database = database;
    }

    @Idempotent(name = "orders")
    @Transactional
    @PostMapping("/orders/{action}")
    public Mono<ResponseEntity<String>> post(
        @PathVariable String action, @RequestHeader("Idempotency-Key") String key) {
      Mono<ResponseEntity<String>> response =
          action.equals("fail")
              ? Mono.error(new ResponseStatusException(HttpStatus.BAD_GATEWAY))
              : Mono.just(
                  ResponseEntity.status(action.equals("place") ? 201 : 400)
                      .body(TestApplications.createKey()));
      return database
          .sql("INSERT INTO effect VALUES (:key)")
          .bind("key", key)
          .then()
          .then(response);
    }
  }
}
