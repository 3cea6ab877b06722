package dev.idempotency.scenarios;

import static dev.idempotency.scenarios.BlockingCallable.FAIL_IF_CALLED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.idempotency.DuplicateRequestException;
import dev.idempotency.IdempotencyContext;
import dev.idempotency.InvalidIdempotencyKeyException;
import dev.idempotency.RequestInProgressException;
import dev.idempotency.RequestMismatchException;
import dev.idempotency.scenarios.Payments.CardDeclined;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

class ReplayTest {

  private final String key = TestApplication.createKey();

  @ParameterizedTest
  @EnumSource
  void concurrentDuplicatesOnTwoInstancesHaveOneEffect(StoreEnvironment environment)
      throws Exception {
    List<TestApplication> apps = List.of(environment.getApp(), environment.getSecondApp());
    for (int round = 0; round < 6; round++) {
      String key = TestApplication.createKey();
      boolean transactional = round % 2 == 0;
      List<String> results =
          ConcurrentCalls.invokeConcurrently(
              32,
              i -> {
                TestApplication app = apps.get(i % 2);
                return transactional
                    ? app.getPayments().charge(key, 10, app.insertEffect(key))
                    : app.getPayments().chargeWithoutTransaction(key, 10, app.insertEffect(key));
              });

      assertThat(Set.copyOf(results)).hasSize(1);
      assertThat(environment.getApp().countEffects(key)).isOne();
    }
  }

  @ParameterizedTest
  @EnumSource
  void concurrentKeysReturnSeparateResults(StoreEnvironment environment) throws Exception {
    for (TestApplication app : List.of(environment.getApp(), environment.getSecondApp())) {
      List<String> results =
          ConcurrentCalls.invokeConcurrently(
              64,
              i -> app.getPayments().chargeWithoutTransaction(key + i, i, () -> "receipt " + i));

      assertThat(results).isEqualTo(IntStream.range(0, 64).mapToObj(i -> "receipt " + i).toList());
    }
  }

  @ParameterizedTest
  @EnumSource
  void voidMethodExecutesOnce(StoreEnvironment environment) {
    environment.getApp().getPayments().notifyPaid(key, environment.getApp().insertEffect(key));
    environment.getSecondApp().getPayments().notifyPaid(key, FAIL_IF_CALLED);

    assertThat(environment.getApp().countEffects(key)).isOne();
  }

  @ParameterizedTest
  @EnumSource
  void operationsDoNotShareKeys(StoreEnvironment environment) {
    Payments payments = environment.getApp().getPayments();

    assertThat(payments.charge(key, 10, () -> "charged")).isEqualTo("charged");
    assertThat(payments.refund(key, 10, () -> "refunded")).isEqualTo("refunded");
  }

  @ParameterizedTest
  @EnumSource
  void rejectsInvalidKeys(StoreEnvironment environment) {
    for (String invalidKey : Arrays.asList(null, "", " \t", "x".repeat(256), "a\0b", "a\ud800")) {
      assertThatExceptionOfType(InvalidIdempotencyKeyException.class)
          .isThrownBy(
              () -> environment.getApp().getPayments().charge(invalidKey, 10, FAIL_IF_CALLED));
    }
  }

  @ParameterizedTest
  @EnumSource
  void keysAndScopesMatchExactly(StoreEnvironment environment) {
    Payments payments = environment.getApp().getPayments();
    List<String> keys = List.of("aB", "Ab", "ab", "ab ", "áb", "'; --", "#{1}", "😀".repeat(255));

    keys.forEach(candidate ->
        assertThat(payments.chargeInScope(key, candidate, () -> candidate)).isEqualTo(candidate));
    keys.forEach(candidate ->
        assertThat(payments.chargeInScope(key, candidate, FAIL_IF_CALLED)).isEqualTo(candidate));
    assertThat(payments.chargeInScope(key + ":b", "c", () -> "first")).isEqualTo("first");
    assertThat(payments.chargeInScope(key, "b:c", () -> "second")).isEqualTo("second");
  }

  @ParameterizedTest
  @EnumSource
  void differentRequestMismatchesBeforeAndAfterCompletion(StoreEnvironment environment)
      throws Exception {
    BlockingCallable first =
        BlockingCallable.startBlocked(
            body -> environment.getApp().getPayments().chargeWithoutTransaction(key, 10, body),
            () -> "ten");
    for (TestApplication app : List.of(environment.getApp(), environment.getSecondApp())) {
      assertMismatch(() -> app.getPayments().chargeWithoutTransaction(key, 99, FAIL_IF_CALLED));
    }
    first.releaseAndGetResult();

    assertMismatch(() ->
        environment.getSecondApp().getPayments().chargeWithoutTransaction(key, 99, FAIL_IF_CALLED));
    assertThat(
            environment
                .getSecondApp()
                .getPayments()
                .chargeWithoutTransaction(key, 10, FAIL_IF_CALLED))
        .isEqualTo("ten");
  }

  @ParameterizedTest
  @MethodSource("dev.idempotency.scenarios.StoreEnvironment#getJdbcEnvironments")
  void differentRequestMismatchesAfterWaitingForCommit(StoreEnvironment environment)
      throws Exception {
    BlockingCallable first =
        BlockingCallable.startBlocked(
            body -> environment.getApp().getPayments().charge(key, 10, body), () -> "ten");
    assertMismatch(() -> environment.getApp().getPayments().charge(key, 99, FAIL_IF_CALLED));
    Future<String> changed =
        ConcurrentCalls.submitAndAssertBlocked(
            () -> environment.getSecondApp().getPayments().charge(key, 99, FAIL_IF_CALLED));
    Future<String> same =
        ConcurrentCalls.submitAndAssertBlocked(
            () -> environment.getSecondApp().getPayments().charge(key, 10, FAIL_IF_CALLED));
    first.releaseAndGetResult();

    assertMismatch(() -> ConcurrentCalls.getResult(changed));
    assertThat(ConcurrentCalls.getResult(same)).isEqualTo("ten");
  }

  private static void assertMismatch(Callable<String> call) {
    assertThatExceptionOfType(RequestMismatchException.class).isThrownBy(call::call);
  }

  @ParameterizedTest
  @EnumSource
  void replaysReplayForExceptionAfterRollback(StoreEnvironment environment) {
    TestApplication app = environment.getApp();
    CardDeclined declined = new CardDeclined(51);

    assertThatThrownBy(
            () -> app.getPayments().charge(key, 10, app.insertEffectAndThrow(key, declined)))
        .isSameAs(declined);
    assertThatThrownBy(() ->
            app.getPayments()
                .chargeWithoutTransaction(key, 10, app.insertEffectAndThrow("other", declined)))
        .isSameAs(declined);

    Payments other = environment.getSecondApp().getPayments();
    for (Callable<String> retry :
        List.<Callable<String>>of(
            () -> other.charge(key, 10, FAIL_IF_CALLED),
            () -> other.chargeWithoutTransaction(key, 10, FAIL_IF_CALLED))) {
      assertThatExceptionOfType(CardDeclined.class)
          .isThrownBy(retry::call)
          .withMessage("Declined with 51")
          .matches(replayed -> replayed.code == 51);
    }
    assertThat(app.countEffects(key)).isZero();
  }

  @ParameterizedTest
  @EnumSource
  void unlistedExceptionReleasesKeyForDifferentRequest(StoreEnvironment environment) {
    TestApplication app = environment.getApp();
    RuntimeException failure = new IllegalArgumentException();
    Error error = new LinkageError();
    Callable<String> fatal =
        () -> {
          throw error;
        };

    assertThatThrownBy(
            () -> app.getPayments().charge(key, 10, app.insertEffectAndThrow(key, failure)))
        .isSameAs(failure);
    assertThatThrownBy(() -> app.getPayments().charge(key, 10, fatal)).isSameAs(error);
    assertThatThrownBy(() -> app.getPayments().chargeWithoutTransaction(key, 10, fatal))
        .isSameAs(error);

    app.getPayments().charge(key, 11, app.insertEffect(key));
    assertThat(app.countEffects(key)).isOne();
    assertThat(
            app.getPayments()
                .chargeWithoutTransaction(
                    key, 11, () -> "attempt " + IdempotencyContext.current().attempt()))
        .isEqualTo("attempt 2");
  }

  @ParameterizedTest
  @EnumSource
  void waitingDuplicateExecutesAfterFirstCallFails(StoreEnvironment environment) throws Exception {
    TestApplication app = environment.getApp();
    BlockingCallable first =
        BlockingCallable.startBlocked(
            body -> app.getPayments().charge(key, 10, body),
            app.insertEffectAndThrow(key, new IllegalArgumentException()));
    Future<String> waiter =
        ConcurrentCalls.submitAndAssertBlocked(
            () -> app.getPayments().charge(key, 10, app.insertEffect(key)));

    assertThatExceptionOfType(IllegalArgumentException.class)
        .isThrownBy(first::releaseAndGetResult);
    assertThat(ConcurrentCalls.getResult(waiter))
        .isEqualTo(app.getPayments().charge(key, 10, FAIL_IF_CALLED));
    assertThat(app.countEffects(key)).isOne();
  }

  @ParameterizedTest
  @EnumSource
  void unlessConditionReleasesKeyAndCommits(StoreEnvironment environment) {
    TestApplication app = environment.getApp();
    Callable<String> busy =
        () -> {
          app.insertEffect(key).call();
          return "busy";
        };

    assertThat(app.getPayments().charge(key, 10, busy)).isEqualTo("busy");
    assertThat(app.countEffects(key)).isOne();
    assertThat(app.getPayments().charge(key, 10, () -> "ok")).isEqualTo("ok");
    assertThat(app.getPayments().charge(key, 10, FAIL_IF_CALLED)).isEqualTo("ok");
  }

  @ParameterizedTest
  @EnumSource
  void rejectPolicyThrowsBeforeAndAfterCompletion(StoreEnvironment environment) throws Exception {
    BlockingCallable first =
        BlockingCallable.startBlocked(
            body -> environment.getApp().getPayments().chargeRejectingDuplicates(key, body),
            () -> "done");
    for (TestApplication app : List.of(environment.getApp(), environment.getSecondApp())) {
      assertThatExceptionOfType(DuplicateRequestException.class)
          .isThrownBy(() -> app.getPayments().chargeRejectingDuplicates(key, FAIL_IF_CALLED));
    }
    first.releaseAndGetResult();

    assertThatExceptionOfType(DuplicateRequestException.class)
        .isThrownBy(() ->
            environment.getApp().getPayments().chargeRejectingDuplicates(key, FAIL_IF_CALLED));
  }

  @ParameterizedTest
  @EnumSource
  void duplicateTimesOutAfterMaxWait(StoreEnvironment environment) throws Exception {
    BlockingCallable first =
        BlockingCallable.startBlocked(
            body -> environment.getApp().getPayments().chargeWithShortMaxWait(key, body),
            () -> "done");
    for (TestApplication app : List.of(environment.getApp(), environment.getSecondApp())) {
      assertThatExceptionOfType(RequestInProgressException.class)
          .isThrownBy(() -> app.getPayments().chargeWithShortMaxWait(key, FAIL_IF_CALLED))
          .withMessageContaining("300 ms");
    }

    assertThat(first.releaseAndGetResult())
        .isEqualTo(
            environment.getSecondApp().getPayments().chargeWithShortMaxWait(key, FAIL_IF_CALLED));
  }

  @ParameterizedTest
  @EnumSource
  void keyExpiresOneTtlAfterCompletion(StoreEnvironment environment) {
    Payments payments = environment.getApp().getPayments();
    AtomicLong returnedAtNanos = new AtomicLong();
    payments.chargeWithShortTtl(
        key,
        () -> {
          Thread.sleep(400); // Longer than the ttl.
          returnedAtNanos.set(System.nanoTime());
          return "first";
        });

    await()
        .pollInterval(Duration.ofMillis(20))
        .until(
            () ->
                payments.chargeWithShortTtl(
                    key, () -> "attempt " + IdempotencyContext.current().attempt()),
            "attempt 1"::equals);
    assertThat(Duration.ofNanos(System.nanoTime() - returnedAtNanos.get()))
        .isGreaterThan(Duration.ofMillis(290));
  }

  @ParameterizedTest
  @EnumSource
  void reentrantCallFailsForSameKeyAndSucceedsForOtherKey(StoreEnvironment environment) {
    Payments payments = environment.getApp().getPayments();

    String result =
        payments.charge(
            key,
            10,
            () -> {
              assertThatExceptionOfType(RequestInProgressException.class)
                  .isThrownBy(() -> payments.charge(key, 10, FAIL_IF_CALLED))
                  .withMessageContaining("same thread");
              String inner =
                  payments.charge("in" + key, 1, () -> IdempotencyContext.current().key());
              return inner + " " + IdempotencyContext.current().key();
            });

    assertThat(result).isEqualTo("in" + key + " " + key);
    assertThat(IdempotencyContext.find()).isEmpty();
  }
}
