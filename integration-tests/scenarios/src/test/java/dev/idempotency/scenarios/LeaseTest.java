package dev.idempotency.scenarios;

import static dev.idempotency.scenarios.BlockingCallable.FAIL_IF_CALLED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.awaitility.Awaitility.await;

import dev.idempotency.Idempotency;
import dev.idempotency.IdempotencyContext;
import dev.idempotency.LeaseLostException;
import dev.idempotency.Operation;
import dev.idempotency.OutcomeUnknownException;
import dev.idempotency.RequestInProgressException;
import dev.idempotency.engine.Engine;
import dev.idempotency.scenarios.Payments.CardDeclined;
import dev.idempotency.test.servers.FaultProxy;
import jakarta.validation.ConstraintViolationException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

@Tag("slow")
class LeaseTest {

  private static final String SERVERS =
      "dev.idempotency.scenarios.StoreEnvironment#getServerEnvironments";

  private final String key = TestApplication.createKey();

  private static Operation<String> createLeasedOperation(TestApplication app, Duration maxWait) {
    return app.getBean(Idempotency.class)
        .operation(
            "slow", String.class, options -> options.lease(Duration.ofSeconds(1)).maxWait(maxWait));
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "MYSQL_AFFECTED_ROWS")
  void duplicatesNeverTakeOverRenewedLease(StoreEnvironment environment) throws Exception {
    Operation<String> first = createLeasedOperation(environment.getApp(), Duration.ZERO);
    BlockingCallable slow =
        BlockingCallable.startBlocked(
            body -> first.execute(key, 1, () -> Payments.callUnchecked(body)), () -> "slow");
    Operation<String> duplicateOperation =
        createLeasedOperation(environment.getSecondApp(), Duration.ofMillis(1200));
    for (int i = 0; i < 2; i++) {
      assertThatExceptionOfType(RequestInProgressException.class)
          .isThrownBy(() -> duplicateOperation.execute(key, 1, FAIL_IF_CALLED::call));
    }
    Future<String> waitingDuplicate =
        ConcurrentCalls.submitAndAssertBlocked(
            () -> duplicateOperation.execute(key, 1, FAIL_IF_CALLED::call));

    assertThat(slow.releaseAndGetResult()).isEqualTo("slow");
    assertThat(ConcurrentCalls.getResult(waitingDuplicate)).isEqualTo("slow");
  }

  @ParameterizedTest
  @MethodSource(SERVERS)
  void renewsLeasesWhileApplicationPoolIsExhausted(StoreEnvironment environment) throws Exception {
    Payments other = environment.getSecondApp().getPayments();
    try (TestApplication app =
        environment.builder().with("spring.datasource.hikari.maximum-pool-size=2").start()) {
      List<BlockingCallable> slow = new ArrayList<>();
      for (int i = 0; i < 2; i++) {
        String callKey = key + i;
        slow.add(
            BlockingCallable.startBlocked(
                body ->
                    app.executeInTransaction(_ -> app.getPayments().chargeLeased(callKey, body)),
                () -> callKey));
      }
      // 14 further calls hold leases while they wait for a pooled connection.
      Future<List<String>> queued =
          ConcurrentCalls.submit(() ->
              ConcurrentCalls.invokeConcurrently(
                  14, i -> app.getPayments().chargeLeasedInTransaction(key + i, () -> key + i)));
      Future<String> duplicate =
          ConcurrentCalls.submit(() -> other.chargeLeased(key + 0, FAIL_IF_CALLED));
      assertThatExceptionOfType(TimeoutException.class)
          .isThrownBy(() -> duplicate.get(2, TimeUnit.SECONDS));

      for (BlockingCallable body : slow) {
        body.releaseAndGetResult();
      }
      assertThat(ConcurrentCalls.getResult(duplicate)).isEqualTo(key + 0);
      assertThat(ConcurrentCalls.getResult(queued)).hasSize(14).doesNotHaveDuplicates();
    }
  }

  @ParameterizedTest
  @MethodSource(SERVERS)
  void partitionedOwnerCannotOverwriteSuccessor(StoreEnvironment environment) throws Exception {
    Payments successor = environment.getSecondApp().getPayments();
    try (FaultProxy proxy = FaultProxy.start(environment.getServer());
        TestApplication owner = environment.builder(proxy).start()) {
      Payments payments = owner.getPayments();
      BlockingCallable completingCall =
          BlockingCallable.startBlocked(body -> payments.chargeLeased(key + 1, body), () -> "late");
      BlockingCallable failingCall =
          BlockingCallable.startBlocked(
              body -> payments.chargeLeased(key + 2, body),
              owner.insertEffectAndThrow("other", new IllegalArgumentException()));
      BlockingCallable committingCall =
          BlockingCallable.startBlocked(
              body -> payments.chargeLeasedInTransaction(key, body), owner.insertEffect(key));
      BlockingCallable held =
          BlockingCallable.startBlocked(body -> payments.sendMail(key, 1, body), () -> "sent");
      proxy.bufferTraffic();

      Callable<String> takeOver = () -> "attempt " + IdempotencyContext.current().attempt();
      assertThat(successor.chargeLeased(key + 1, takeOver)).isEqualTo("attempt 2");
      assertThat(successor.chargeLeased(key + 2, takeOver)).isEqualTo("attempt 2");
      String receipt =
          successor.chargeLeasedInTransaction(key, environment.getSecondApp().insertEffect(key));
      assertThatExceptionOfType(OutcomeUnknownException.class)
          .isThrownBy(() -> successor.sendMail(key, 1, FAIL_IF_CALLED));
      proxy.resumeTraffic();

      assertThat(completingCall.releaseAndGetResult()).isEqualTo("late");
      assertThatExceptionOfType(IllegalArgumentException.class)
          .isThrownBy(failingCall::releaseAndGetResult);
      assertThatExceptionOfType(LeaseLostException.class)
          .isThrownBy(committingCall::releaseAndGetResult);
      assertThat(held.releaseAndGetResult()).isEqualTo("sent");
      owner.getBean(Engine.class).getRegistry().awaitIdle();

      assertThat(payments.chargeLeased(key + 1, FAIL_IF_CALLED)).isEqualTo("attempt 2");
      assertThat(payments.chargeLeased(key + 2, FAIL_IF_CALLED)).isEqualTo("attempt 2");
      assertThat(payments.chargeLeasedInTransaction(key, FAIL_IF_CALLED)).isEqualTo(receipt);
      assertThat(owner.countEffects(key)).isOne();
      assertThat(successor.sendMail(key, 1, FAIL_IF_CALLED)).isEqualTo("sent");
    }
  }

  @ParameterizedTest
  @EnumSource
  void holdRetainsKeyAfterExceptionOrRollback(StoreEnvironment environment) {
    TestApplication app = environment.getApp();
    assertThatExceptionOfType(IllegalArgumentException.class)
        .isThrownBy(() ->
            app.getPayments()
                .sendMail(key, 1, app.insertEffectAndThrow(key, new IllegalArgumentException())));
    app.executeInTransaction(status -> {
      status.setRollbackOnly();
      return app.getPayments().sendMail("rolled back" + key, 1, () -> "sent");
    });

    for (String held : List.of(key, "rolled back" + key)) {
      assertThatExceptionOfType(OutcomeUnknownException.class)
          .isThrownBy(
              () -> environment.getSecondApp().getPayments().sendMail(held, 1, FAIL_IF_CALLED));
    }
  }

  @ParameterizedTest
  @EnumSource
  void holdReleasesKeyAfterValidationOrRetryForException(StoreEnvironment environment) {
    TestApplication app = environment.getApp();

    assertThatExceptionOfType(ConstraintViolationException.class)
        .isThrownBy(() -> app.getPayments().sendMail(key, -1, FAIL_IF_CALLED));
    assertThatExceptionOfType(CardDeclined.class)
        .isThrownBy(() ->
            app.getPayments().sendMail(key, 1, app.insertEffectAndThrow(key, new CardDeclined(1))));

    assertThat(app.getPayments().sendMail(key, 1, () -> "sent")).isEqualTo("sent");
  }

  @ParameterizedTest
  @EnumSource
  void interruptedThreadRecordsResult(StoreEnvironment environment) {
    Callable<String> interrupted =
        () -> {
          Thread.currentThread().interrupt();
          return "done";
        };

    environment.getApp().getPayments().chargeLeased(key, interrupted);

    assertThat(Thread.interrupted()).isTrue();
    assertThat(environment.getSecondApp().getPayments().chargeLeased(key, FAIL_IF_CALLED))
        .isEqualTo("done");
  }

  @ParameterizedTest
  @MethodSource(SERVERS)
  void shutdownRecordsRunningCallsAndStopsThreads(StoreEnvironment environment) throws Exception {
    Payments other = environment.getSecondApp().getPayments();
    other.chargeLeased("warm-up" + key, () -> "");
    Set<Thread> before = getLibraryThreads();
    TestApplication app = environment.builder().start();
    Payments payments = app.getPayments();
    ConcurrentCalls.invokeConcurrently(16, i -> payments.chargeLeased(key + i, () -> "done"));
    BlockingCallable running =
        BlockingCallable.startBlocked(body -> payments.chargeLeased(key, body), () -> "last");
    Set<Thread> started = getLibraryThreads();
    started.removeAll(before);
    assertThat(started).isNotEmpty();

    Future<?> shutdown = ConcurrentCalls.submitAndAssertBlocked(Executors.callable(app::close));
    running.releaseAndGetResult();
    ConcurrentCalls.getResult(shutdown);

    await().untilAsserted(() -> assertThat(started).noneMatch(Thread::isAlive));
    assertThat(other.chargeLeased(key, FAIL_IF_CALLED)).isEqualTo("last");
  }

  private static Set<Thread> getLibraryThreads() {
    return Thread.getAllStackTraces().keySet().stream()
        .filter(thread -> thread.getName().toLowerCase(Locale.ROOT).contains("idempotency"))
        .collect(Collectors.toCollection(HashSet::new));
  }
}
