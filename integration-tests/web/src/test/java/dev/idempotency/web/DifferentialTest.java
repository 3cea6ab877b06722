package dev.idempotency.web;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.idempotency.web.RawRequest.Response;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Sends generated requests to an unguarded handler and to two guarded copies of it. */
@ExtendWith(EventLoopBlockingDetector.class)
class DifferentialTest {

  private static final long SEED = Long.getLong("differential.seed", 1);
  private static final int REQUEST_COUNT = Integer.getInteger("differential.requests", 400);

  @ParameterizedTest
  @EnumSource
  void guardedHandlerReceivesSameArgumentsAndSendsSameResponse(WebStack stack) {
    WebApplication app = EchoApplications.getApplication(stack);
    RequestGenerator generator =
        stack == WebStack.TOMCAT
            ? new RequestGenerator(SEED, ServletEchoApi.HANDLERS, ServletEchoFilter.NAMES)
            : new RequestGenerator(SEED, ReactiveEchoApi.HANDLERS, ReactiveEchoFilter.NAMES);
    List<String> differences = new ArrayList<>();
    int successCount = 0;
    for (int index = 0; index < REQUEST_COUNT; index++) {
      RawRequest request = generator.generateRequest();
      String key = UUID.randomUUID().toString();
      Response expected = request.send(app, "/unguarded", key);
      successCount += expected.status() == 200 ? 1 : 0;
      for (String prefix : List.of("/annotated", "/paths")) {
        Response actual = request.send(app, prefix, key);
        String label = "first response";
        // Spring MVC responds with an empty 200 if a handler throws EOFException.
        if (actual.status() == 200
            && !actual.body().isEmpty()
            && describeResponse(actual).equals(describeResponse(expected))) {
          actual = sendRetry(request, app, prefix, key);
          label = actual.isReplayed() ? "replay" : "second execution";
        }
        if (label.equals("second execution")
            || !describeResponse(actual).equals(describeResponse(expected))) {
          differences.add(
              "%n%s %s%n  expected: %.300s%n  %s: %.300s"
                  .formatted(
                      prefix,
                      request,
                      describeResponse(expected),
                      label,
                      describeResponse(actual)));
        }
      }
    }

    assertThat(differences.stream().limit(25))
        .as("%d differences with seed %d", differences.size(), SEED)
        .isEmpty();
    assertThat(successCount).isBetween(REQUEST_COUNT / 3, REQUEST_COUNT * 9 / 10);
  }

  /** After a forward, the container sends the first response before the record is complete. */
  private static Response sendRetry(
      RawRequest request, WebApplication app, String prefix, String key) {
    return await()
        .pollInSameThread()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(10))
        .until(() -> request.send(app, prefix, key), response -> response.status() != 409);
  }

  /** Omits the fields of Spring Boot's error body that differ between any two requests. */
  private static String describeResponse(Response response) {
    return "%d %s %s"
        .formatted(
            response.status(),
            response.headers().get("Content-Type"),
            response.body().replaceAll("\"(timestamp|path|requestId)\":\"[^\"]*\"", ""));
  }
}
