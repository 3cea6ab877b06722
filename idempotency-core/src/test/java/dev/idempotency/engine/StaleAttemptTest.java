package dev.idempotency.engine;

import static dev.idempotency.IdempotencyContext.current;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import dev.idempotency.LeaseLostException;
import dev.idempotency.OnUncertain;
import dev.idempotency.Operation;
import dev.idempotency.OperationOptions;
import dev.idempotency.StoreUnavailableException;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.StoredRecord;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** An attempt whose claim is delayed for longer than its lease. */
class StaleAttemptTest {

  private static final Duration TIMEOUT = Duration.ofSeconds(30);

  private final InterceptedStore store = new InterceptedStore();
  private final Engine engine = Engine.builder(store).build();
  private final AtomicInteger executionCount = new AtomicInteger();

  @AfterEach
  void closeEngine() {
    engine.close();
  }

  /** The successor has deleted the progress record, so the delayed claim creates another. */
  @Test
  void doesNotRepeatStepOfCompletedSuccessor() {
    Operation<String> pay = engine.operation("pay", String.class);

    runStaleAttempt(_ -> {}, () -> pay.execute("k", 1, this::runStep));

    assertThat(executionCount).hasValue(1);
    assertThat(pay.execute("k", 1, this::runStep)).isEqualTo("run 1");
    assertThat(engine.operator().stopped("pay", 10)).isEmpty();
  }

  @Test
  void keepsStepsOfRunningSuccessorUnderHold() {
    Consumer<OperationOptions> hold =
        options -> options.onUncertain(OnUncertain.HOLD).retryFor(IOException.class);
    Operation<String> pay = engine.operation("pay", String.class, hold);
    CompletableFuture<String> stepResult = new CompletableFuture<>();
    CompletableFuture<Boolean> staleAttemptEnded = new CompletableFuture<>();
    CompletableFuture<Throwable> successorFailure = new CompletableFuture<>();
    Runnable successor =
        () ->
            successorFailure.complete(
                catchThrowable(() ->
                    pay.execute(
                        "k",
                        1,
                        () -> {
                          stepResult.complete(runStep());
                          staleAttemptEnded.join();
                          throw new IOException("declined");
                        })));

    runStaleAttempt(
        hold,
        () -> {
          await().atMost(TIMEOUT).until(() -> !engine.operator().held("pay", 1).isEmpty());
          engine.operator().settle("pay", "", "k", false);
          Thread.startVirtualThread(successor);
          assertThat(stepResult).succeedsWithin(TIMEOUT);
        });
    staleAttemptEnded.complete(true);

    assertThat(successorFailure.join()).hasMessage("declined");
    assertThat(pay.execute("k", 1, this::runStep)).isEqualTo("run 1");
  }

  @Test
  void doesNotRunAfterLateResponseIfSuccessorHasKey() {
    Operation<String> pay = engine.operation("pay", String.class);

    try (Engine other =
        createEngineWithLateResponse(() -> pay.execute("k", 1, this::recordExecution))) {
      Operation<String> stale =
          other.operation("pay", String.class, StaleAttemptTest::setShortLease);

      assertThatExceptionOfType(StoreUnavailableException.class)
          .isThrownBy(() -> stale.execute("k", 1, this::recordExecution));
      assertThat(stale.execute("k", 1, this::recordExecution)).isEqualTo("run 1");
    }
    assertThat(executionCount).hasValue(1);
  }

  @Test
  void renewsExpiredLeaseBeforeItRuns() {
    RecordId id = new RecordId("pay", "", "k");
    BooleanSupplier isLeaseAlive =
        () -> store.find(List.of(id)).getFirst().orElseThrow().leaseAlive();

    try (Engine other =
        createEngineWithLateResponse(
            () -> await().atMost(TIMEOUT).until(() -> !isLeaseAlive.getAsBoolean()))) {
      assertThat(
              other
                  .operation("pay", Boolean.class, StaleAttemptTest::setShortLease)
                  .execute("k", 1, isLeaseAlive::getAsBoolean))
          .isTrue();
    }
  }

  /** The store applies the first claim at once, and responds after {@code delay} has run. */
  private Engine createEngineWithLateResponse(Runnable delay) {
    AtomicBoolean delayed = new AtomicBoolean();
    return Engine.builder(
            new PartitionedStore(() -> {}) {
              @Override
              public List<ClaimResult> claim(List<Claim> claims) {
                List<ClaimResult> results = store.claim(claims);
                if (!delayed.getAndSet(true)) {
                  delay.run();
                }
                return results;
              }

              @Override
              public List<Ack> renew(List<Claim> claims) {
                return store.renew(claims);
              }
            })
        .build();
  }

  private static void setShortLease(OperationOptions options) {
    options.lease(Duration.ofSeconds(1));
  }

  private String recordExecution() {
    return "run " + executionCount.incrementAndGet();
  }

  private String runStep() {
    return "run " + current().runStep("create", Integer.class, executionCount::incrementAndGet);
  }

  private void runStaleAttempt(Consumer<OperationOptions> settings, Runnable duringPartition) {
    try (Engine other = Engine.builder(new PartitionedStore(duringPartition)).build()) {
      Operation<String> stale =
          other.operation("pay", String.class, settings.andThen(StaleAttemptTest::setShortLease));

      assertThatExceptionOfType(LeaseLostException.class)
          .isThrownBy(() -> stale.execute("k", 1, this::runStep));
    }
  }

  /** Renews no lease until it has delayed one claim of a progress record. */
  private class PartitionedStore extends InterceptedStore {

    private final Runnable duringPartition;
    private volatile boolean partitionEnded;

    PartitionedStore(Runnable duringPartition) {
      this.duringPartition = duringPartition;
    }

    @Override
    public List<ClaimResult> claim(List<Claim> claims) {
      if (!partitionEnded && claims.getFirst().id().operation().contains("#progress")) {
        duringPartition.run();
        partitionEnded = true;
      }
      return store.claim(claims);
    }

    @Override
    public List<Ack> renew(List<Claim> claims) {
      return partitionEnded ? store.renew(claims) : Collections.nCopies(claims.size(), Ack.AGAIN);
    }

    @Override
    public List<Ack> complete(List<Completion> completions) {
      return store.complete(completions);
    }

    @Override
    public List<Optional<StoredRecord>> find(List<RecordId> ids) {
      return store.find(ids);
    }
  }
}
