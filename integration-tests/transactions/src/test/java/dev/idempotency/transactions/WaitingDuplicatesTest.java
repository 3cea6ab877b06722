package dev.idempotency.transactions;

import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.Idempotent;
import dev.idempotency.internal.observation.CallObservation;
import dev.idempotency.internal.observation.IdempotencyListener;
import dev.idempotency.transactions.TestApplications.Store;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.RegisterExtension;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Duplicates that wait for a running {@code Mono} do not delay calls with other keys. */
@ExtendWith(BlockingCallDetector.class)
class WaitingDuplicatesTest {

  /** Spreads the duplicates so that each key stays below {@code idempotency.limits.max-waiters}. */
  private static final int KEY_COUNT = 6;

  private static final int DUPLICATE_COUNT = 300;
  private static final long TIMEOUT_SECONDS = 30;

  private static final CountDownLatch METHODS_STARTED = new CountDownLatch(KEY_COUNT);
  private static final CompletableFuture<String> SLOW_RESULT = new CompletableFuture<>();

  @RegisterExtension
  static final TestApplications APPLICATIONS =
      new TestApplications(
          TestApplications.PrimaryPool.class, ReportService.class, CallCounter.class);

  @Test
  void unrelatedCallCompletesWhileDuplicatesWait() throws Exception {
    ReportService service = APPLICATIONS.getBean(Store.REDIS, ReportService.class);
    Semaphore startedCalls = APPLICATIONS.getBean(Store.REDIS, CallCounter.class).startedCalls;
    String keyPrefix = TestApplications.createKey();
    List<CompletableFuture<String>> duplicates;
    try {
      var _ = subscribeSlowCalls(service, keyPrefix, KEY_COUNT);
      assertThat(METHODS_STARTED.await(TIMEOUT_SECONDS, TimeUnit.SECONDS)).isTrue();
      duplicates = subscribeSlowCalls(service, keyPrefix, DUPLICATE_COUNT);
      assertThat(
              startedCalls.tryAcquire(
                  KEY_COUNT + DUPLICATE_COUNT, TIMEOUT_SECONDS, TimeUnit.SECONDS))
          .as("every duplicate has a thread to wait on")
          .isTrue();

      CompletableFuture<String> unrelated = subscribeOnEventLoop(service.renderFast(keyPrefix));

      assertThat(unrelated.get(TIMEOUT_SECONDS, TimeUnit.SECONDS)).isEqualTo("fast");
      assertThat(duplicates).noneMatch(CompletableFuture::isDone);
    } finally {
      SLOW_RESULT.complete("slow");
    }
    for (CompletableFuture<String> duplicate : duplicates) {
      assertThat(duplicate.get(TIMEOUT_SECONDS, TimeUnit.SECONDS)).isEqualTo("slow");
    }
  }

  private static List<CompletableFuture<String>> subscribeSlowCalls(
      ReportService service, String keyPrefix, int callCount) {
    return IntStream.range(0, callCount)
        .mapToObj(index -> subscribeOnEventLoop(service.renderSlow(keyPrefix + index % KEY_COUNT)))
        .toList();
  }

  private static CompletableFuture<String> subscribeOnEventLoop(Mono<String> call) {
    return call.subscribeOn(Schedulers.parallel()).toFuture();
  }

  static class ReportService {

    @Idempotent(key = "#key", maxWait = "2m")
    public Mono<String> renderSlow(String key) {
      METHODS_STARTED.countDown();
      return Mono.fromFuture(SLOW_RESULT, true);
    }

    @Idempotent(key = "#key")
    public Mono<String> renderFast(String key) {
      return Mono.just("fast");
    }
  }

  /** Releases one permit for each call that has reached the engine. */
  static class CallCounter implements IdempotencyListener {

    final Semaphore startedCalls = new Semaphore(0);

    @Override
    public CallObservation startCall(String operation) {
      startedCalls.release();
      return IdempotencyListener.NONE.startCall(operation);
    }
  }
}
