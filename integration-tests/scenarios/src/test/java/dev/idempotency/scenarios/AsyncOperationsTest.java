package dev.idempotency.scenarios;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.Idempotency;
import dev.idempotency.Idempotent;
import dev.idempotency.NotHashed;
import dev.idempotency.Operator;
import dev.idempotency.RequestInProgressException;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;

/** Metrics, overrides and the operator treat an asynchronous call like a synchronous one. */
class AsyncOperationsTest {

  private final String key = TestApplication.createKey();

  static class Exports {

    @Idempotent(name = "exports.future", key = "#key")
    public CompletableFuture<String> exportAsFuture(
        String key, @NotHashed CompletableFuture<String> work) {
      return work;
    }

    @Idempotent(name = "exports.mono", key = "#key", maxWait = "0s")
    public Mono<String> exportAsMono(String key, @NotHashed Mono<String> work) {
      return work;
    }
  }

  @Test
  void failedFutureRecordsThrewOutcomeAndFullDuration() {
    try (TestApplication app =
        StoreEnvironment.H2.builder().withMetrics().withOnly(Exports.class).start()) {
      CompletableFuture<String> work = new CompletableFuture<>();
      CompletableFuture<String> call = app.getBean(Exports.class).exportAsFuture(key, work);
      CompletableFuture.delayedExecutor(500, TimeUnit.MILLISECONDS)
          .execute(() -> work.completeExceptionally(new IOException()));

      assertThatThrownBy(call::join).hasCauseInstanceOf(IOException.class);

      Timer timer = app.getBean(MeterRegistry.class).get("idempotency.calls").timer();
      assertThat(timer.getId().getTag("outcome")).isEqualTo("threw");
      assertThat(timer.max(TimeUnit.MILLISECONDS)).isGreaterThanOrEqualTo(500);
    }
  }

  @Test
  void overrideOfTtlKeepsProceedOnStoreFailure() {
    try (TestApplication app =
        StoreEnvironment.MEMORY
            .builder()
            .withOnly(Views.class)
            .with("idempotency.operations.views.ttl=5s")
            .start()) {
      assertThat(app.getBean(Operator.class).operations())
          .singleElement()
          .satisfies(views -> {
            assertThat(views.ttl()).hasSeconds(5);
            assertThat(views.proceedOnStoreFailure()).isTrue();
          });
    }
  }

  static class Views {

    Views(Idempotency idempotency) {
      idempotency.operation("views", Void.class, options -> options.proceedOnStoreFailure(true));
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL", "MYSQL", "REDIS"})
  void endpointForcesReleaseOfMonoThatNeverCompletes(StoreEnvironment environment)
      throws Exception {
    try (TestApplication app =
            environment
                .builder()
                .withOnly(Exports.class)
                .withWebServer()
                .with(
                    "management.endpoints.web.exposure.include=idempotency",
                    "management.endpoint.idempotency.access=unrestricted")
                .start();
        HttpClient http = HttpClient.newHttpClient()) {
      Exports exports = app.getBean(Exports.class);
      Disposable subscription = exports.exportAsMono(key, Mono.never()).subscribe();
      String uri =
          "http://127.0.0.1:%s/actuator/idempotency/exports.mono?key=%s"
              .formatted(app.context().getEnvironment().getProperty("local.server.port"), key);
      assertThatExceptionOfType(RequestInProgressException.class)
          .isThrownBy(exports.exportAsMono(key, Mono.just("second"))::block);
      assertThat(sendDelete(http, uri)).isEqualTo(400);

      assertThat(sendDelete(http, uri + "&force=true")).isEqualTo(200);

      assertThat(exports.exportAsMono(key, Mono.just("second")).block()).isEqualTo("second");
      subscription.dispose();
    }
  }

  private static int sendDelete(HttpClient http, String uri) throws Exception {
    return http.send(
            HttpRequest.newBuilder(URI.create(uri)).DELETE().build(),
            HttpResponse.BodyHandlers.discarding())
        .statusCode();
  }
}
