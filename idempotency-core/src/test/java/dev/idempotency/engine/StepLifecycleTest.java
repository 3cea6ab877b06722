package dev.idempotency.engine;

import static dev.idempotency.IdempotencyContext.current;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import dev.idempotency.OnUncertain;
import dev.idempotency.Operation;
import dev.idempotency.OperationOptions;
import dev.idempotency.Operator;
import dev.idempotency.Operator.RecordView;
import dev.idempotency.Operator.StepView;
import dev.idempotency.OutcomeUnknownException;
import dev.idempotency.RequestMismatchException;
import dev.idempotency.memory.MemoryStore;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.IdempotencyStore;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoreCapabilities;
import dev.idempotency.spi.StoredRecord;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** How long steps live, on a store whose clock the test advances. */
class StepLifecycleTest {

  private static final Duration TTL = Duration.ofHours(1);

  private final AtomicReference<Instant> now =
      new AtomicReference<>(Instant.now().minus(Duration.ofDays(2)));
  private final MemoryStore store = new MemoryStore(1_000, 1 << 20, now::get);
  private final List<Engine> engines = new ArrayList<>();
  private final List<String> effects = new ArrayList<>();

  @AfterEach
  void closeEngines() {
    engines.forEach(Engine::close);
  }

  @Test
  void stoppedOperationResumesUntilItsTtlAndThenRestarts() {
    Instance instance = startInstance(_ -> {});
    instance.failAfterStep("a");
    advance(Duration.ofMinutes(59));
    instance.failAfterStep("b");
    advance(Duration.ofMinutes(61));

    assertThat(instance.operator.stopped(10)).isEmpty();
    assertThat(instance.operator.steps("pay", "", "k")).isEmpty();
    assertThat(instance.pay.execute("k", 2, () -> runStep("c"))).isEqualTo("c");
    assertThat(effects).containsExactly("a", "c");
  }

  @Test
  void retriesKeepStepsForMonths() {
    Instance instance = startInstance(options -> options.ttl(Duration.ofDays(7)));
    for (int week = 0; week < 20; week++) {
      instance.failAfterStep("week " + week);
      advance(Duration.ofDays(6));
    }

    assertThat(effects).containsExactly("week 0");
  }

  @Test
  void retriesThatReachNoStepKeepSteps() {
    Instance instance = startInstance(_ -> {});
    instance.failAfterStep("a");
    for (int i = 0; i < 5; i++) {
      advance(Duration.ofMinutes(50));
      instance.failBeforeStep();
    }

    assertThat(instance.operator.stopped(10)).hasSize(1);
    assertThat(instance.pay.execute("k", 1, () -> runStep("b"))).isEqualTo("a");
  }

  @Test
  void reusedKeyIgnoresExpiredStepsAlthoughItsFirstAttemptReachesNoStep() {
    Instance instance = startInstance(_ -> {});
    instance.failAfterStep("a");
    advance(TTL.multipliedBy(2));
    instance.failBeforeStep();

    assertThat(instance.pay.execute("k", 1, () -> runStep("b"))).isEqualTo("b");
  }

  @Test
  void completedStepsExpireWithTtlFromCompletion() {
    Instance instance = startInstance(_ -> {});
    instance.failAfterStep("a");
    advance(Duration.ofMinutes(50));
    instance.pay.execute("k", 1, () -> runStep("b"));
    await("the steps lose their results")
        .until(() ->
            store.find(List.copyOf(instance.store.claimedIds)).stream()
                    .flatMap(Optional::stream)
                    .filter(record -> record.outcome().length > 0)
                    .count()
                == 1);
    advance(Duration.ofMinutes(59));
    assertThat(instance.operator.steps("pay", "", "k"))
        .extracting(StepView::name, StepView::status)
        .containsExactly(tuple("send", "COMPLETED"));
    assertThat(instance.operator.stopped(10)).isEmpty();

    advance(Duration.ofMinutes(2));

    assertThat(
            store.find(List.copyOf(instance.store.claimedIds)).stream().flatMap(Optional::stream))
        .as("only the operation's marker remains")
        .hasSize(1);
    assertThat(instance.pay.execute("k", 1, () -> runStep("c"))).isEqualTo("c");
  }

  @Test
  void stepsWithoutTtlLastUntilForgotten() {
    Instance instance = startInstance(options -> options.ttl(null));
    instance.failAfterStep("a");
    advance(Duration.ofDays(4_000));
    instance.failAfterStep("b");

    assertThat(instance.operator.forget("pay", "", "k")).isPresent();
    advance(Duration.ofSeconds(1));

    assertThat(instance.operator.stopped(10)).isEmpty();
    assertThat(instance.pay.execute("k", 2, () -> runStep("c"))).isEqualTo("c");
    assertThat(effects).containsExactly("a", "c");
  }

  @Test
  void heldOperationKeepsStepsAndItsRequest() {
    Instance instance = startInstance(options -> options.onUncertain(OnUncertain.HOLD));
    instance.failAfterStep("a");
    advance(Duration.ofDays(400));

    instance.operator.settle("pay", "", "k", false);

    assertThatExceptionOfType(RequestMismatchException.class)
        .isThrownBy(() -> instance.pay.execute("k", 2, () -> "other"));
    assertThat(instance.pay.execute("k", 1, () -> runStep("b"))).isEqualTo("a");
  }

  @Test
  void heldStepKeepsOperationUntilSettled() {
    Instance instance = startInstance(_ -> {});
    Operation.OperationCallback<String, RuntimeException> body =
        () -> runStep("a") + runHoldStep(StepLifecycleTest::throwTimeout);
    assertThatThrownBy(() -> instance.pay.execute("k", 1, body)).hasMessage("timeout");
    advance(Duration.ofDays(400));

    assertThat(instance.operator.held(10))
        .extracting(RecordView::key, RecordView::status)
        .containsExactly(tuple("k", "STEP_HELD"));
    assertThatExceptionOfType(RequestMismatchException.class)
        .isThrownBy(() -> instance.pay.execute("k", 2, body));
    assertThatExceptionOfType(OutcomeUnknownException.class)
        .isThrownBy(() -> instance.pay.execute("k", 1, body));
    instance.operator.settleStepWithResult("pay", "", "k", "charge", String.class, "!");

    assertThat(instance.operator.held(10)).isEmpty();
    assertThat(instance.pay.execute("k", 1, body)).isEqualTo("a!");
    assertThat(effects).containsExactly("a");
  }

  @Test
  void crashedOperationIsListedAndResumesOnAnotherInstance() {
    Instance crashing = startInstance(_ -> {});
    assertThatThrownBy(() -> crashing.pay.execute("k", 1, () -> runStep("a") + crashing.crash()))
        .hasMessage("timeout");
    Instance other = startInstance(_ -> {});
    assertThat(other.operator.stopped(10)).as("the lease is live").isEmpty();
    advance(Duration.ofMinutes(1));

    assertThat(other.operator.stopped(10))
        .extracting(RecordView::key, RecordView::status)
        .containsExactly(tuple("k", "STOPPED"));
    assertThat(other.pay.execute("k", 1, () -> runStep("b"))).isEqualTo("a");
    assertThat(other.operator.stopped(10)).isEmpty();
  }

  @Test
  void crashInHoldStepIsNotRepeatedAfterTtl() {
    Instance crashing = startInstance(_ -> {});
    assertThatThrownBy(
            () -> crashing.pay.execute("k", 1, () -> runStep("a") + runHoldStep(crashing::crash)))
        .hasMessage("timeout");
    advance(TTL.multipliedBy(5));

    assertThatExceptionOfType(OutcomeUnknownException.class)
        .isThrownBy(() ->
            startInstance(_ -> {})
                .pay
                .execute("k", 1, () -> runStep("b") + runHoldStep(() -> "again")));
    assertThat(effects).containsExactly("a");
  }

  @Test
  void unconfirmedDeletionOfProgressIsRetried() {
    Instance instance = startInstance(_ -> {});
    instance.store.rejectsProgressCompletions = true;
    instance.pay.execute("k", 1, () -> runStep("a"));
    instance.store.rejectsProgressCompletions = false;
    List<RecordId> progressIds =
        instance.store.claimedIds.stream().filter(StepLifecycleTest::isProgressId).toList();

    assertThat(progressIds).hasSize(1);
    await()
        .until(() ->
            store
                .find(progressIds)
                .getFirst()
                .filter(record -> record.status() == RecordStatus.HELD)
                .isEmpty());
  }

  @Test
  void reusedHoldKeyIgnoresStepsOfCompletedCall() {
    Instance crashing = startInstance(options -> options.onUncertain(OnUncertain.HOLD));
    crashing.store.rejectsProgressCompletions = true;
    crashing.pay.execute("k", 1, () -> runStep("a"));
    advance(TTL.multipliedBy(2));

    Instance other = startInstance(options -> options.onUncertain(OnUncertain.HOLD));
    assertThat(other.pay.execute("k", 1, () -> runStep("b"))).isEqualTo("b");
  }

  @Test
  void holdOperationKeepsStepsIfItExpiresBeforeItsStepIsSettled() {
    Instance instance = startInstance(options -> options.onUncertain(OnUncertain.HOLD));
    Operation.OperationCallback<String, RuntimeException> body =
        () -> runStep("a") + runHoldStep(StepLifecycleTest::throwTimeout);
    assertThatThrownBy(() -> instance.pay.execute("k", 1, body)).hasMessage("timeout");
    instance.operator.settle("pay", "", "k", false);
    advance(Duration.ofDays(400));
    instance.operator.settleStepWithResult("pay", "", "k", "charge", String.class, "!");

    assertThat(instance.pay.execute("k", 1, body)).isEqualTo("a!");
    assertThat(effects).containsExactly("a");
  }

  private static boolean isProgressId(RecordId id) {
    return id.operation().contains("#progress:");
  }

  private String runStep(String effect) {
    return current()
        .runStep(
            "send",
            String.class,
            () -> {
              effects.add(effect);
              return effect;
            });
  }

  private static String runHoldStep(Operation.OperationCallback<String, RuntimeException> work) {
    return current()
        .runStep("charge", String.class, options -> options.onUncertain(OnUncertain.HOLD), work);
  }

  @SuppressWarnings("DoNotCallSuggester")
  private static String throwTimeout() {
    throw new IllegalStateException("timeout");
  }

  private void advance(Duration duration) {
    now.updateAndGet(instant -> instant.plus(duration));
  }

  private Instance startInstance(Consumer<OperationOptions> options) {
    return new Instance(options);
  }

  private final class Instance {

    final CrashingStore store = new CrashingStore();
    final Operation<String> pay;
    final Operator operator;

    Instance(Consumer<OperationOptions> options) {
      Engine engine = Engine.builder(store).defaults(defaults -> defaults.ttl(TTL)).build();
      engines.add(engine);
      pay = engine.operation("pay", String.class, options);
      operator = engine.operator();
    }

    void failAfterStep(String effect) {
      assertThatThrownBy(() -> pay.execute("k", 1, () -> runStep(effect) + throwTimeout()))
          .hasMessage("timeout");
    }

    void failBeforeStep() {
      assertThatThrownBy(() -> pay.execute("k", 1, StepLifecycleTest::throwTimeout))
          .hasMessage("timeout");
    }

    String crash() {
      store.crashed = true;
      return throwTimeout();
    }
  }

  /** Discards completions and renewals after a crash. */
  private final class CrashingStore implements IdempotencyStore {

    final Set<RecordId> claimedIds = ConcurrentHashMap.newKeySet();
    volatile boolean crashed;
    volatile boolean rejectsProgressCompletions;

    @Override
    public List<ClaimResult> claim(List<Claim> claims) {
      claims.forEach(claim -> claimedIds.add(claim.id()));
      return store.claim(claims);
    }

    @Override
    public List<Ack> complete(List<Completion> completions) {
      if (rejectsProgressCompletions && isProgressId(completions.getFirst().id())) {
        return Collections.nCopies(completions.size(), Ack.AGAIN);
      }
      return crashed
          ? Collections.nCopies(completions.size(), Ack.DONE)
          : store.complete(completions);
    }

    @Override
    public List<Ack> renew(List<Claim> claims) {
      return crashed ? Collections.nCopies(claims.size(), Ack.DONE) : store.renew(claims);
    }

    @Override
    public List<Optional<StoredRecord>> find(List<RecordId> ids) {
      return store.find(ids);
    }

    @Override
    public List<RecordId> list(String operation, boolean heldOnly, int limit) {
      return store.list(operation, heldOnly, limit);
    }

    @Override
    public StoreCapabilities getCapabilities() {
      return StoreCapabilities.UNBATCHED;
    }
  }
}
