package dev.idempotency.engine;

import static dev.idempotency.IdempotencyContext.current;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import dev.idempotency.IdempotencyContext;
import dev.idempotency.LeaseLostException;
import dev.idempotency.OnUncertain;
import dev.idempotency.Operation;
import dev.idempotency.Operation.OperationCallback;
import dev.idempotency.OutcomeUnknownException;
import dev.idempotency.RequestMismatchException;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.StoredRecord;
import java.io.IOException;
import java.lang.reflect.Type;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class StepExecutionTest {

  record Item(String name) {}

  record Cart(List<Item> items) {}

  private static final Type ITEM_LIST = Cart.class.getRecordComponents()[0].getGenericType();

  private final CountingStore store = new CountingStore();
  private final Engine engine = Engine.builder(store).build();
  private final Operation<String> pay = engine.operation("pay", String.class);
  private final AtomicInteger executionCount = new AtomicInteger();

  @AfterEach
  void closeEngine() {
    engine.close();
  }

  @Test
  void genericNullAndVoidResultsAreReplayed() {
    List<Object> results = new ArrayList<>();

    failTwice(() -> {
      List<Item> items =
          current()
              .runStep(
                  "items",
                  ITEM_LIST,
                  () -> List.of(new Item("item " + executionCount.incrementAndGet())));
      results.add(items);
      results.add(
          current()
              .runStep(
                  "null", String.class, () -> executionCount.incrementAndGet() > 0 ? null : ""));
      current().runStep("void", executionCount::incrementAndGet);
      return "";
    });

    assertThat(executionCount).hasValue(3);
    assertThat(results)
        .containsExactly(List.of(new Item("item 1")), null, List.of(new Item("item 1")), null);
  }

  @Test
  void replayForExceptionOfStepIsThrownAgain() {
    failTwice(() -> {
      assertThatThrownBy(() ->
              current()
                  .runStep(
                      "charge",
                      options -> options.replayFor(IOException.class),
                      () -> {
                        throw new IOException("declined " + executionCount.incrementAndGet());
                      }))
          .isInstanceOf(IOException.class)
          .hasMessage("declined 1");
      return "";
    });
  }

  @Test
  void retryForExceptionFreesHoldStep() {
    failTwice(() -> {
      assertThatThrownBy(() ->
              current()
                  .runStep(
                      "charge",
                      options -> options.onUncertain(OnUncertain.HOLD).retryFor(IOException.class),
                      () -> {
                        throw new IOException("refused " + executionCount.incrementAndGet());
                      }))
          .isInstanceOf(IOException.class);
      return "";
    });

    assertThat(executionCount).hasValue(2);
  }

  @Test
  void broadReplayForOfOperationDoesNotRecordHeldStep() {
    Operation<String> broad =
        engine.operation(
            "broad", String.class, options -> options.replayFor(RuntimeException.class));
    OperationCallback<String, IOException> body =
        () ->
            current()
                .runStep(
                    "charge",
                    String.class,
                    options -> options.onUncertain(OnUncertain.HOLD),
                    () -> {
                      if (executionCount.incrementAndGet() == 1) {
                        throw new IOException("timeout");
                      }
                      return "charged";
                    });
    assertThatThrownBy(() -> broad.execute("k", 1, body)).hasMessage("timeout");
    assertThatExceptionOfType(OutcomeUnknownException.class)
        .isThrownBy(() -> broad.execute("k", 1, body));

    engine.operator().settleStep("broad", "", "k", "charge", false);

    assertThat(catchThrowable(() -> broad.execute("k", 1, body))).isNull();
    assertThat(executionCount).hasValue(2);
  }

  @Test
  void repeatedOrInvalidNameIsRejected() {
    pay.execute(
        "k",
        1,
        () -> {
          current().runStep("send", executionCount::incrementAndGet);
          assertThatIllegalStateException()
              .isThrownBy(() -> current().runStep("send", executionCount::incrementAndGet))
              .withMessageContaining("'send' is used twice");
          for (String name : List.of(" ", "a\0", "x".repeat(256))) {
            assertThatIllegalArgumentException()
                .isThrownBy(() -> current().runStep(name, executionCount::incrementAndGet));
          }
          return "";
        });

    assertThat(executionCount).hasValue(1);
  }

  @Test
  void stepAfterEndOfCallIsRejected() {
    AtomicReference<IdempotencyContext> context = new AtomicReference<>();
    pay.execute(
        "k",
        1,
        () -> {
          context.set(current());
          return "";
        });

    assertThatIllegalStateException()
        .isThrownBy(() -> context.get().runStep("late", executionCount::incrementAndGet))
        .withMessageContaining("has ended");
  }

  @Test
  void stepContextHasItsNameAndTheDerivedKeysOfItsCall() {
    pay.execute(
        "k",
        1,
        () -> {
          IdempotencyContext call = current();
          call.runStep(
              "charge",
              () -> {
                assertThat(current().step()).contains("charge");
                assertThat(current().key()).isEqualTo("k");
                assertThat(current().deriveKey("x")).isEqualTo(call.deriveKey("x"));
              });
          assertThat(current().step()).isEmpty();
          return "";
        });
  }

  @Test
  void attemptThatLostItsLeaseStartsNoStep() {
    Operation<String> leased =
        engine.operation("leased", String.class, options -> options.lease(Duration.ofMillis(600)));

    assertThatExceptionOfType(LeaseLostException.class)
        .isThrownBy(() ->
            leased.execute(
                "k",
                1,
                () -> {
                  current().runStep("first", executionCount::incrementAndGet);
                  engine.operator().forceRelease("leased", "", "k");
                  // The first read is that of the operator. The second follows the refused renewal.
                  await().until(() -> store.findCount.get() >= 2);
                  current().runStep("second", executionCount::incrementAndGet);
                  return "";
                }));

    assertThat(executionCount).hasValue(1);
  }

  @Test
  void concurrentAsynchronousStepsAreReplayed() {
    failTwice(() -> {
      IdempotencyContext call = current();
      List<CompletableFuture<Integer>> steps =
          IntStream.range(0, 50)
              .mapToObj(i ->
                  call.runAsyncStep(
                      "item " + i,
                      Integer.class,
                      () ->
                          CompletableFuture.supplyAsync(() -> {
                            executionCount.incrementAndGet();
                            return i;
                          })))
              .toList();
      assertThat(steps.stream().mapToInt(CompletableFuture::join).sum()).isEqualTo(1225);
      return "";
    });

    assertThat(executionCount).hasValue(50);
  }

  @Test
  void eachStepCostsTheRequestsOfOneCall() {
    int perCall = countRequests("none", 0);

    assertThat(perCall).isEqualTo(2);
    for (int stepCount : new int[] {1, 10, 500}) {
      // The progress record takes two requests, however many steps there are.
      assertThat(countRequests("k" + stepCount, stepCount))
          .isEqualTo(perCall + 2 + stepCount * perCall);
    }
  }

  @Test
  void derivedKeyCostsNoRequest() {
    failTwice(() -> current().deriveKey("charge"));

    assertThat(store.requestCount).hasValue(4);
  }

  @Test
  void mismatchAdvisesNoNewKeyForRetry() {
    List<String> order = new ArrayList<>();
    pay.execute("k", order, () -> String.valueOf(order.add("generated id")));

    assertThatExceptionOfType(RequestMismatchException.class)
        .isThrownBy(() -> pay.execute("k", order, () -> ""))
        .withMessageContainingAll("keep the key", "modified")
        .withMessageNotContaining("new key");
  }

  @Test
  void burstOfFailuresSendsOneRenewalRequestAtATime() throws Exception {
    int callCount = 20;
    CountDownLatch stepsCompleted = new CountDownLatch(callCount);
    try (ExecutorService callers = Executors.newFixedThreadPool(callCount)) {
      store.renewalGate.drainPermits();
      for (int i = 0; i < callCount; i++) {
        String key = "k" + i;
        var _ =
            callers.submit(() ->
                pay.execute(
                    key,
                    1,
                    () -> {
                      current().runStep("send", executionCount::incrementAndGet);
                      stepsCompleted.countDown();
                      throw new IllegalStateException("timeout");
                    }));
      }
      stepsCompleted.await();
      await().until(() -> store.renewalGate.hasQueuedThreads());
      int concurrentRequestCount = store.renewalGate.getQueueLength();
      store.renewalGate.release(callCount);

      assertThat(concurrentRequestCount).isOne();
    }
  }

  private int countRequests(String key, int stepCount) {
    store.requestCount.set(0);
    pay.execute(
        key,
        1,
        () -> {
          IntStream.range(0, stepCount)
              .forEach(i -> current().runStep("step " + i, Integer.class, () -> i));
          return "";
        });
    return store.requestCount.get();
  }

  private void failTwice(OperationCallback<String, RuntimeException> steps) {
    for (int i = 0; i < 2; i++) {
      assertThatThrownBy(() ->
              pay.execute(
                  "k",
                  1,
                  () -> {
                    steps.run();
                    throw new IllegalStateException("timeout");
                  }))
          .hasMessage("timeout");
    }
  }

  private static final class CountingStore extends InterceptedStore {

    final AtomicInteger requestCount = new AtomicInteger();
    final Semaphore renewalGate = new Semaphore(Integer.MAX_VALUE);
    final AtomicInteger findCount = new AtomicInteger();

    @Override
    public List<ClaimResult> claim(List<Claim> claims) {
      requestCount.incrementAndGet();
      return super.claim(claims);
    }

    /** Does not count the clean-up of steps, which runs in the background at any time. */
    @Override
    public List<Ack> complete(List<Completion> completions) {
      if (!Thread.currentThread().getName().startsWith("idempotency-worker-")) {
        requestCount.incrementAndGet();
      }
      return super.complete(completions);
    }

    @Override
    public List<Ack> renew(List<Claim> claims) {
      requestCount.incrementAndGet();
      renewalGate.acquireUninterruptibly();
      return super.renew(claims);
    }

    @Override
    public List<Optional<StoredRecord>> find(List<RecordId> ids) {
      requestCount.incrementAndGet();
      findCount.incrementAndGet();
      return super.find(ids);
    }
  }
}
