package dev.idempotency.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.fail;
import static org.awaitility.Awaitility.await;

import dev.idempotency.IdempotencyContext;
import dev.idempotency.OnUncertain;
import dev.idempotency.Operation;
import dev.idempotency.RequestInProgressException;
import dev.idempotency.ResultUnavailableException;
import dev.idempotency.StoreFailureException;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.PermanentStoreException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class StoreFailureClassificationTest {

  private static Operation<String> createProceedingOperation(Engine engine) {
    return engine.operation("pay", String.class, options -> options.proceedOnStoreFailure(true));
  }

  @Test
  void interruptedDuplicatesReplayInsteadOfRunningUnguarded() throws Exception {
    Semaphore responses = new Semaphore(200);
    InterceptedStore store =
        new InterceptedStore() {
          @Override
          public List<ClaimResult> claim(List<Claim> claims) {
            responses.acquireUninterruptibly();
            return super.claim(claims);
          }
        };
    try (Engine engine = Engine.builder(store).storeTimeout(Duration.ofMinutes(1)).build()) {
      Operation<String> pay = createProceedingOperation(engine);
      IntStream.range(0, 200).forEach(key -> pay.execute(key, 1, () -> "first"));
      List<FutureTask<String>> duplicates =
          IntStream.range(0, 200)
              .mapToObj(key ->
                  new FutureTask<>(
                      () -> pay.execute(key, 1, () -> "second") + "/" + Thread.interrupted()))
              .toList();
      List<Thread> callers =
          duplicates.stream().map(task -> Thread.ofPlatform().start(task)).toList();
      await()
          .until(() ->
              callers.stream().allMatch(caller -> caller.getState().name().endsWith("WAITING")));

      callers.forEach(Thread::interrupt);
      responses.release(200);

      for (FutureTask<String> duplicate : duplicates) {
        assertThat(duplicate.get()).isEqualTo("first/true");
      }
    }
  }

  @Test
  void storeThatThrowsOnInterruptDoesNotLetCallProceed() {
    InterceptedStore store =
        new InterceptedStore() {
          @Override
          public List<ClaimResult> claim(List<Claim> claims) {
            throw new IllegalStateException(new InterruptedException());
          }
        };
    try (Engine engine = Engine.builder(store).storeTimeout(Duration.ofMillis(100)).build()) {
      assertThatExceptionOfType(RequestInProgressException.class)
          .isThrownBy(
              () -> createProceedingOperation(engine).execute("key", 1, () -> fail("executed")));
    }
  }

  @Test
  void permanentFailureOfOneKeyFailsOnlyThatKeyAndDoesNotProceed() throws Exception {
    CountDownLatch responses = new CountDownLatch(1);
    AtomicInteger largestRequest = new AtomicInteger();
    InterceptedStore store =
        new InterceptedStore() {
          @Override
          public List<ClaimResult> claim(List<Claim> claims) {
            largestRequest.accumulateAndGet(claims.size(), Math::max);
            await().pollDelay(Duration.ZERO).until(() -> responses.getCount() == 0);
            if (claims.stream().anyMatch(claim -> claim.id().key().equals("corrupt"))) {
              throw new PermanentStoreException("unknown status", null);
            }
            return super.claim(claims);
          }
        };
    try (Engine engine = Engine.builder(store).build()) {
      Operation<String> pay = createProceedingOperation(engine);
      Map<String, FutureTask<String>> calls = new LinkedHashMap<>();
      for (int index = 0; index < 20; index++) {
        String key = index == 15 ? "corrupt" : "key" + index;
        calls.put(
            key,
            new FutureTask<>(() -> pay.execute(key, 1, () -> IdempotencyContext.current().key())));
        Thread caller = Thread.ofPlatform().start(calls.get(key));
        await()
            .pollInterval(Duration.ofMillis(1))
            .until(() -> caller.getState().name().endsWith("WAITING"));
      }
      responses.countDown();

      assertThatThrownBy(calls.remove("corrupt")::get)
          .hasCauseInstanceOf(StoreFailureException.class);
      for (Map.Entry<String, FutureTask<String>> call : calls.entrySet()) {
        assertThat(call.getValue().get()).isEqualTo(call.getKey());
      }
      assertThat(largestRequest).hasValueGreaterThan(1);
    }
  }

  @Test
  void permanentFailureOfEveryReleaseCostsFewRequestsPerRetry() {
    AtomicInteger listRequestCount = new AtomicInteger();
    AtomicInteger singleRequestCount = new AtomicInteger();
    InterceptedStore store =
        new InterceptedStore() {
          @Override
          public List<ClaimResult> claim(List<Claim> claims) {
            throw new PermanentStoreException("no such table", null);
          }

          @Override
          public List<Ack> complete(List<Completion> completions) {
            (completions.size() > 1 ? listRequestCount : singleRequestCount).incrementAndGet();
            throw new PermanentStoreException("no such table", null);
          }
        };
    try (Engine engine = Engine.builder(store).storeTimeout(Duration.ofMillis(100)).build()) {
      Operation<Void> send =
          engine.operation("send", Void.class, options -> options.onUncertain(OnUncertain.HOLD));
      assertThatExceptionOfType(StoreFailureException.class)
          .isThrownBy(() ->
              send.executeBatch(
                  IntStream.range(0, 100).boxed().toList(), item -> item, _ -> fail("executed")));

      await().until(() -> listRequestCount.get() >= 3);

      assertThat(singleRequestCount.get()).isLessThanOrEqualTo(3 * listRequestCount.get());
    }
  }

  @Test
  void batchProceedsOnFullStoreAndStillSkipsKnownDuplicates() {
    try (Engine engine = Engine.builder(new InterceptedStore(2)).build()) {
      Operation<Void> count =
          engine.operation("count", Void.class, options -> options.proceedOnStoreFailure(true));
      List<List<Integer>> executed = new ArrayList<>();
      count.executeBatch(List.of(1), item -> item, executed::add);

      count.executeBatch(List.of(1, 2, 3, 4), item -> item, executed::add);
      count.executeBatch(List.of(1, 2, 3, 4), item -> item, executed::add);

      assertThat(executed).containsExactly(List.of(1), List.of(2, 3, 4), List.of(3, 4));
    }
  }

  @Test
  void rejectedOutcomeIsRecordedAsSpent() {
    InterceptedStore store =
        new InterceptedStore() {
          @Override
          public List<Ack> complete(List<Completion> completions) {
            return completions.getFirst().outcome().length > 0
                ? List.of(Ack.REJECTED)
                : super.complete(completions);
          }
        };
    try (Engine engine = Engine.builder(store).build()) {
      Operation<String> pay = engine.operation("pay", String.class);

      assertThat(pay.execute("key", 1, () -> "receipt")).isEqualTo("receipt");

      await()
          .untilAsserted(() ->
              assertThatExceptionOfType(ResultUnavailableException.class)
                  .isThrownBy(() -> pay.execute("key", 1, () -> fail("executed"))));
    }
  }
}
