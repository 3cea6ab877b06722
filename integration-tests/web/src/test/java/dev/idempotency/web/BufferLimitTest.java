package dev.idempotency.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.web.RawRequest.Response;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The applications buffer at most 10 MB of request bodies at one time. */
@ExtendWith(EventLoopBlockingDetector.class)
class BufferLimitTest {

  @ParameterizedTest
  @CsvSource({"TOMCAT,false", "TOMCAT,true", "NETTY,false", "NETTY,true"})
  void largeBodyWaitsForCapacityAndSmallBodyDoesNot(WebStack stack, boolean chunked)
      throws Exception {
    WebApplication app = EchoApplications.getApplication(stack);
    HandlerBehavior first = new HandlerBehavior().blockHandler();
    HandlerBehavior second = new HandlerBehavior();
    try (ExecutorService executor = Executors.newVirtualThreadPerTaskExecutor()) {
      Future<Response> firstResponse =
          executor.submit(() -> sendUpload(app, first, 6 << 20, false));
      first.awaitEntry();
      Future<Response> secondResponse =
          executor.submit(() -> sendUpload(app, second, 6 << 20, chunked));
      try {
        assertThat(sendUpload(app, new HandlerBehavior(), 1024, chunked).status()).isEqualTo(200);
        assertThat(second.entered.await(700, TimeUnit.MILLISECONDS)).isFalse();
      } finally {
        first.unblockHandler();
      }

      assertThat(firstResponse.get().status()).isEqualTo(200);
      assertThat(secondResponse.get().status()).isEqualTo(200);
    }
  }

  private static Response sendUpload(
      WebApplication app, HandlerBehavior behavior, int size, boolean chunked) {
    return new RawRequest(
            "POST", "/upload", behavior.id, "application/octet-stream", "x".repeat(size), chunked)
        .send(app, "/paths", behavior.id);
  }
}
