package dev.idempotency.scenarios;

import static dev.idempotency.IdempotencyContext.current;
import static dev.idempotency.scenarios.BlockingCallable.FAIL_IF_CALLED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.idempotency.Idempotency;
import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.LeaseLostException;
import dev.idempotency.OnUncertain;
import dev.idempotency.Operation;
import dev.idempotency.OutcomeUnknownException;
import dev.idempotency.RequestMismatchException;
import dev.idempotency.scenarios.Payments.CardDeclined;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.EnumSource.Mode;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

class StepTest {

  private static final Callable<String> DECLINE =
      () -> {
        throw new CardDeclined(51);
      };
  private static final Callable<String> FAIL =
      () -> {
        throw new IllegalStateException("timeout");
      };

  private final String key = TestApplication.createKey();

  @ParameterizedTest
  @EnumSource(
      mode = Mode.EXCLUDE,
      names = {"REDIS", "R2DBC", "MEMORY"})
  void retryOnAnotherInstanceContinuesAtFirstIncompleteStep(StoreEnvironment environment) {
    TestApplication first = environment.getApp();
    TestApplication second = environment.getSecondApp();
    List<String> created = new ArrayList<>();

    assertThatThrownBy(() -> pay(first, created, FAIL)).hasMessage("timeout");
    String receipt = pay(second, created, () -> "charged");

    assertThat(created).hasSize(2).containsOnly(created.getFirst());
    assertThat(first.countEffects(key + "/create")).isOne();
    assertThat(first.countEffects(key + "/finish")).isOne();
    assertThat(first.getPayments().chargeWithoutTransaction(key, 1, FAIL_IF_CALLED))
        .isEqualTo(receipt);
  }

  private String pay(TestApplication app, List<String> created, Callable<String> provider) {
    return app.getPayments()
        .chargeWithoutTransaction(
            key,
            1,
            () -> {
              created.add(
                  current()
                      .runTransactionalStep(
                          "create", String.class, app.insertEffect(key + "/create")::call));
              current().runStep("charge", String.class, provider::call);
              return current()
                  .runTransactionalStep(
                      "finish", String.class, app.insertEffect(key + "/finish")::call);
            });
  }

  @ParameterizedTest
  @EnumSource
  void completedStepBindsKeyAcrossAttemptsThatReachNoStep(StoreEnvironment environment) {
    Payments first = environment.getApp().getPayments();
    Payments second = environment.getSecondApp().getPayments();

    assertThatThrownBy(() -> first.chargeWithoutTransaction(key, 1, this::runStepAndFail))
        .hasMessage("timeout");
    assertThatThrownBy(() -> second.chargeWithoutTransaction(key, 1, FAIL)).hasMessage("timeout");

    assertThatExceptionOfType(RequestMismatchException.class)
        .isThrownBy(() -> first.chargeWithoutTransaction(key, 2, FAIL_IF_CALLED));
    assertThat(second.chargeWithoutTransaction(key, 1, this::replayStep)).isEqualTo("first");
  }

  @ParameterizedTest
  @EnumSource
  void derivedKeyBindsKeyOfLeasedAndTransactionalCalls(StoreEnvironment environment) {
    Payments payments = environment.getApp().getPayments();
    Callable<String> deriveAndFail = () -> current().deriveKey("charge") + FAIL.call();

    assertThatThrownBy(() -> payments.chargeWithoutTransaction(key, 1, deriveAndFail))
        .hasMessage("timeout");
    assertThatThrownBy(() -> payments.charge(key, 1, deriveAndFail)).hasMessage("timeout");

    assertThatExceptionOfType(RequestMismatchException.class)
        .isThrownBy(() -> payments.chargeWithoutTransaction(key, 2, FAIL_IF_CALLED));
    assertThatExceptionOfType(RequestMismatchException.class)
        .isThrownBy(() -> payments.charge(key, 2, FAIL_IF_CALLED));
    assertThat(payments.chargeWithoutTransaction(key, 1, () -> "leased")).isEqualTo("leased");
    assertThat(payments.charge(key, 1, () -> "transactional")).isEqualTo("transactional");
  }

  @ParameterizedTest
  @EnumSource
  void failedFirstStepLeavesKeyFreeForCorrectedRequest(StoreEnvironment environment) {
    Payments payments = environment.getApp().getPayments();
    Callable<String> failInStep = () -> current().runStep("send", String.class, FAIL::call);
    Callable<String> succeed = () -> current().runStep("send", String.class, () -> "sent");

    for (int i = 0; i < 2; i++) {
      assertThatThrownBy(() -> payments.chargeWithoutTransaction(key, 1, failInStep))
          .hasMessage("timeout");
      assertThatThrownBy(() -> payments.charge(key, 1, failInStep)).hasMessage("timeout");
    }

    assertThat(payments.chargeWithoutTransaction(key, 2, succeed)).isEqualTo("sent");
    assertThat(payments.charge(key, 2, succeed)).isEqualTo("sent");
  }

  @ParameterizedTest
  @EnumSource(
      mode = Mode.EXCLUDE,
      names = {"REDIS", "R2DBC", "MEMORY"})
  void rollbackOfOperationKeepsLeasedStepAndUndoesTransactionalStep(StoreEnvironment environment) {
    TestApplication app = environment.getApp();
    Callable<String> steps =
        () ->
            current()
                    .runTransactionalStep(
                        "create", String.class, app.insertEffect(key + "/create")::call)
                + current().runStep("send", String.class, app.insertEffect(key + "/send")::call);

    assertThatThrownBy(() -> app.getPayments().charge(key, 1, () -> steps.call() + FAIL.call()))
        .hasMessage("timeout");
    assertThat(app.countEffects(key + "/create")).isZero();
    assertThat(app.countEffects(key + "/send")).isOne();

    assertThatExceptionOfType(RequestMismatchException.class)
        .isThrownBy(() -> app.getPayments().charge(key, 2, FAIL_IF_CALLED));
    app.getPayments().charge(key, 1, steps);
    assertThat(app.countEffects(key + "/create")).isOne();
    assertThat(app.countEffects(key + "/send")).isOne();
  }

  @ParameterizedTest
  @EnumSource(names = {"H2", "POSTGRESQL", "MYSQL", "MONGODB"})
  void checkedExceptionRollsTransactionalStepBack(StoreEnvironment environment) {
    TestApplication app = environment.getApp();
    IOException failure = new IOException("disk full");

    app.getPayments()
        .chargeWithoutTransaction(
            key,
            1,
            () -> {
              assertThatThrownBy(() ->
                      current()
                          .runTransactionalStep(
                              "create", String.class, app.insertEffectAndThrow(key, failure)::call))
                  .isSameAs(failure);
              return current()
                  .runTransactionalStep("create", String.class, app.insertEffect(key)::call);
            });

    assertThat(app.countEffects(key)).isOne();
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL", "MYSQL"})
  void stepThatThrewAfterItsCommitIsReplayedInSameAttempt(StoreEnvironment environment) {
    TransactionSynchronization failingCallback =
        new TransactionSynchronization() {
          @Override
          public void afterCommit() {
            throw new IllegalStateException("callback");
          }
        };
    Callable<String> commitAndThrow =
        () -> {
          TransactionSynchronizationManager.registerSynchronization(failingCallback);
          return "first";
        };
    Callable<String> body =
        () -> {
          assertThatThrownBy(() ->
                  current().runTransactionalStep("create", String.class, commitAndThrow::call))
              .hasMessage("callback");
          return current().runTransactionalStep("create", String.class, FAIL_IF_CALLED::call);
        };

    assertThat(environment.getApp().getPayments().chargeWithoutTransaction(key, 1, body))
        .isEqualTo("first");
  }

  @Test
  void attemptWhoseTransactionWasEndedDoesNotRepeatStepOfSuccessor() {
    TestApplication first = StoreEnvironment.POSTGRESQL.getApp();
    TestApplication second = StoreEnvironment.POSTGRESQL.getSecondApp();
    Callable<String> step =
        () ->
            current()
                .runStep(
                    "send",
                    String.class,
                    options -> options.onUncertain(OnUncertain.HOLD),
                    second.insertEffect(key)::call);
    Callable<String> overtaken =
        () -> {
          int processId =
              first.getJdbcTemplate().queryForObject("SELECT pg_backend_pid()", Integer.class);
          second
              .getJdbcTemplate()
              .execute("SELECT pg_terminate_backend(%d, 30000)".formatted(processId));
          ConcurrentCalls.invokeConcurrently(1, _ -> second.getPayments().refund(key, 1, step));
          return step.call();
        };

    assertThatThrownBy(() -> first.getPayments().refund(key, 1, overtaken))
        .isInstanceOf(RuntimeException.class);

    assertThat(first.countEffects(key)).isOne();
  }

  @Test
  void transactionalCallStartsNoStepAfterItsGenerationHasEnded() {
    TestApplication app = StoreEnvironment.POSTGRESQL.getApp();
    JdbcTemplate otherInstance = StoreEnvironment.POSTGRESQL.getSecondApp().getJdbcTemplate();
    Operation<String> pay =
        app.getBean(Idempotency.class)
            .operation(key, String.class, options -> options.lease(Duration.ofSeconds(1)));

    app.executeInTransaction(_ ->
        pay.execute(
            key,
            1,
            () -> {
              current().runStep("first", () -> {});
              otherInstance.update(
                  "DELETE FROM idempotency_record WHERE idempotency_key = ? AND operation LIKE '%#progress%'",
                  key);
              await()
                  .pollInSameThread()
                  .atMost(Duration.ofSeconds(30))
                  .untilAsserted(() ->
                      assertThatExceptionOfType(LeaseLostException.class)
                          .isThrownBy(
                              () -> current().runStep(TestApplication.createKey(), () -> {})));
              return "";
            }));
  }

  @ParameterizedTest
  @EnumSource
  void holdOperationResumesAfterRetryForException(StoreEnvironment environment) {
    Payments payments = environment.getApp().getPayments();

    assertThatExceptionOfType(CardDeclined.class)
        .isThrownBy(() ->
            payments.sendMail(
                key,
                1,
                () -> current().runStep("send", String.class, () -> "first") + DECLINE.call()));

    assertThatExceptionOfType(RequestMismatchException.class)
        .isThrownBy(() -> payments.sendMail(key, 2, FAIL_IF_CALLED));
    assertThat(payments.sendMail(key, 1, this::replayStep)).isEqualTo("first");
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL", "MYSQL", "REDIS", "LAYERED"})
  void expiredKeyStartsFromFirstStep(StoreEnvironment environment) {
    Payments payments = environment.getApp().getPayments();
    assertThatThrownBy(() -> payments.chargeWithShortTtl(key, this::runStepAndFail))
        .hasMessage("timeout");

    // A poll is a retry, which restarts the TTL, so the interval exceeds it.
    await()
        .pollInterval(Duration.ofMillis(500))
        .untilAsserted(() ->
            assertThatThrownBy(() ->
                    payments.chargeWithShortTtl(
                        key,
                        () -> {
                          throw new IllegalStateException(
                              current().runStep("send", String.class, () -> "second"));
                        }))
                .hasMessage("second"));
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL", "MYSQL", "REDIS"})
  void heldStepDoesNotRunAgain(StoreEnvironment environment) {
    Payments payments = environment.getApp().getPayments();
    AtomicBoolean executed = new AtomicBoolean();
    Callable<String> body =
        () ->
            current()
                .runStep(
                    "send",
                    String.class,
                    options -> options.onUncertain(OnUncertain.HOLD),
                    () -> executed.getAndSet(true) ? FAIL_IF_CALLED.call() : FAIL.call());

    assertThatThrownBy(() -> payments.chargeWithoutTransaction(key, 1, body)).hasMessage("timeout");

    assertThatExceptionOfType(OutcomeUnknownException.class)
        .isThrownBy(() -> payments.chargeWithoutTransaction(key, 1, body));
  }

  @Test
  void transactionalStepIsRefusedOnRedis() {
    Payments payments = StoreEnvironment.REDIS.getApp().getPayments();

    assertThatExceptionOfType(IdempotencyConfigurationException.class)
        .isThrownBy(() ->
            payments.chargeWithoutTransaction(
                key,
                1,
                () -> current().runTransactionalStep("create", String.class, FAIL_IF_CALLED::call)))
        .withMessageContaining("'create'");
  }

  private String runStepAndFail() throws Exception {
    return current().runStep("send", String.class, () -> "first") + FAIL.call();
  }

  private String replayStep() throws Exception {
    return current().runStep("send", String.class, FAIL_IF_CALLED::call);
  }
}
