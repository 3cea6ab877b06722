package dev.idempotency.scenarios;

import static dev.idempotency.scenarios.BlockingCallable.FAIL_IF_CALLED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.idempotency.Idempotency;
import dev.idempotency.Mode;
import dev.idempotency.Operation;
import dev.idempotency.RequestInProgressException;
import dev.idempotency.RequestMismatchException;
import dev.idempotency.ResultUnavailableException;
import dev.idempotency.UnstorableResultException;
import dev.idempotency.scenarios.Payments.CardDeclined;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.dao.ConcurrencyFailureException;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.UnexpectedRollbackException;
import org.springframework.transaction.annotation.Isolation;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.interceptor.TransactionAspectSupport;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

class TransactionTest {

  private static final String TRANSACTIONAL_ENVIRONMENTS =
      "dev.idempotency.scenarios.StoreEnvironment#getTransactionalEnvironments";

  private final String key = TestApplication.createKey();

  private void assertRetryHasTheOnlyEffect(TestApplication app) {
    String receipt = app.getPayments().charge(key, 10, app.insertEffect(key));
    assertThat(app.getPayments().charge(key, 10, FAIL_IF_CALLED)).isEqualTo(receipt);
    assertThat(app.countEffects(key)).isOne();
  }

  @ParameterizedTest
  @EnumSource
  void failedCommitReleasesKey(StoreEnvironment environment) {
    TestApplication app = environment.getApp();
    Callable<String> work =
        () -> {
          TransactionSynchronizationManager.registerSynchronization(
              new TransactionSynchronization() {
                @Override
                public void beforeCommit(boolean readOnly) {
                  throw new IllegalStateException("no commit");
                }
              });
          return app.insertEffect(key).call();
        };

    assertThatThrownBy(() -> app.getPayments().charge(key, 10, work)).hasMessage("no commit");
    assertRetryHasTheOnlyEffect(app);
  }

  @Test
  void deferredConstraintViolationReleasesKey() {
    TestApplication app = StoreEnvironment.POSTGRESQL.getApp();
    app.getJdbcTemplate()
        .execute("CREATE TABLE deferred (n INT UNIQUE DEFERRABLE INITIALLY DEFERRED)");
    Callable<String> work =
        () -> "rows " + app.getJdbcTemplate().update("INSERT INTO deferred VALUES (1), (1)");

    assertThatThrownBy(() -> app.getPayments().charge(key, 10, work))
        .hasMessageContaining("commit");
    assertThatThrownBy(() -> app.getPayments().chargeLeasedInTransaction(key, work))
        .hasMessageContaining("commit");
    assertRetryHasTheOnlyEffect(app);
    assertThat(app.getPayments().chargeLeasedInTransaction(key, () -> "again")).isEqualTo("again");
  }

  @ParameterizedTest
  @EnumSource
  void rollbackOnlyReturnReleasesKey(StoreEnvironment environment) {
    TestApplication app = environment.getApp();
    Callable<String> work =
        () -> {
          TransactionAspectSupport.currentTransactionStatus().setRollbackOnly();
          return app.insertEffect(key).call();
        };

    app.getPayments().charge(key, 10, work);
    assertRetryHasTheOnlyEffect(app);
  }

  @ParameterizedTest
  @EnumSource
  void outerRollbackReleasesOnlyParticipatingKeys(StoreEnvironment environment) {
    TestApplication app = environment.getApp();
    String independentReceipt =
        app.executeInTransaction(status -> {
          app.getPayments().charge(key, 10, app.insertEffect(key));
          app.getPayments().chargeWithoutTransaction(key, 10, () -> "rolled back");
          status.setRollbackOnly();
          return app.getPayments()
              .chargeInNewTransaction(key, app.insertEffect("independent" + key));
        });

    assertRetryHasTheOnlyEffect(app);
    assertThat(app.getPayments().chargeWithoutTransaction(key, 10, () -> "again"))
        .isEqualTo("again");
    assertThat(app.getPayments().chargeInNewTransaction(key, FAIL_IF_CALLED))
        .isEqualTo(independentReceipt);
    assertThat(app.countEffects("independent" + key)).isOne();
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "MONGODB") // It has no savepoints.
  void savepointRollbackReleasesOnlyLaterKeys(StoreEnvironment environment) {
    TestApplication app = environment.getApp();
    app.executeInTransaction(_ -> {
      app.getPayments().refund(key, 10, () -> "kept");
      return app.executeInTransaction(
          Propagation.NESTED,
          nested -> {
            app.getPayments().charge(key, 10, app.insertEffect(key));
            nested.setRollbackOnly();
            return null;
          });
    });

    assertThat(app.getPayments().refund(key, 10, FAIL_IF_CALLED)).isEqualTo("kept");
    assertRetryHasTheOnlyEffect(app);
  }

  @ParameterizedTest
  @EnumSource
  void resultIsInvisibleToOtherTransactionsBeforeCommit(StoreEnvironment environment)
      throws Exception {
    TestApplication app = environment.getApp();
    BlockingCallable caller =
        BlockingCallable.startBlocked(
            body ->
                app.executeInTransaction(_ -> {
                  String receipt =
                      app.getPayments().chargeWithShortMaxWait(key, app.insertEffect(key));
                  assertThat(app.getPayments().chargeWithShortMaxWait(key, FAIL_IF_CALLED))
                      .isEqualTo(receipt);
                  Payments.callUnchecked(body);
                  return receipt;
                }),
            () -> "");
    for (TestApplication outside : List.of(app, environment.getSecondApp())) {
      assertThatExceptionOfType(RequestInProgressException.class)
          .isThrownBy(() -> outside.getPayments().chargeWithShortMaxWait(key, FAIL_IF_CALLED));
    }

    assertThat(caller.releaseAndGetResult())
        .isEqualTo(
            environment.getSecondApp().getPayments().chargeWithShortMaxWait(key, FAIL_IF_CALLED));
  }

  @ParameterizedTest
  @EnumSource
  void callsInAfterCommitCallbacksCommitSeparately(StoreEnvironment environment) {
    // With auto-commit=false, a write that joined the completed transaction would be lost.
    try (TestApplication app =
        environment.builder().with("spring.datasource.hikari.auto-commit=false").start()) {
      String late = "late" + key;
      app.executeInTransaction(_ -> {
        String receipt = app.getPayments().refund(key, 10, () -> "committed");
        TransactionSynchronizationManager.registerSynchronization(
            new TransactionSynchronization() {
              @Override
              public void afterCommit() {
                assertThat(app.getPayments().refund(key, 10, FAIL_IF_CALLED)).isEqualTo(receipt);
                app.getPayments().charge(key, 10, app.insertEffect(key));
              }

              @Override
              public void afterCompletion(int outcome) {
                app.getPayments().charge(late, 10, app.insertEffect(late));
                app.getPayments().chargeWithoutTransaction(late, 10, () -> "leased");
              }
            });
        return null;
      });

      app.getPayments().charge(key, 10, FAIL_IF_CALLED);
      app.getPayments().charge(late, 10, FAIL_IF_CALLED);
      assertThat(app.getPayments().chargeWithoutTransaction(late, 10, FAIL_IF_CALLED))
          .isEqualTo("leased");
      assertThat(List.of(app.countEffects(key), app.countEffects(late))).containsExactly(1, 1);
    }
  }

  @ParameterizedTest
  @EnumSource
  void committedCheckedExceptionMarksRecordSpent(StoreEnvironment environment) {
    TestApplication app = environment.getApp();

    assertThatExceptionOfType(IOException.class)
        .isThrownBy(() ->
            app.getPayments()
                .chargeThrowingChecked(key, app.insertEffectAndThrow(key, new IOException())));

    assertThatExceptionOfType(ResultUnavailableException.class)
        .isThrownBy(() ->
            environment.getSecondApp().getPayments().chargeThrowingChecked(key, FAIL_IF_CALLED));
    assertThat(app.countEffects(key)).isOne();
  }

  @ParameterizedTest
  @MethodSource(TRANSACTIONAL_ENVIRONMENTS)
  void methodWithoutTransactionalUsesDefaultRollbackRules(StoreEnvironment environment) {
    TestApplication app = environment.getApp();
    Callable<String> failing = app.insertEffectAndThrow(key, new CardDeclined(5));

    assertThatExceptionOfType(UnexpectedRollbackException.class)
        .isThrownBy(() ->
            app.executeInTransaction(_ ->
                catchThrowable(
                    () -> app.getPayments().chargeWithoutTransaction(key, 10, failing))));

    assertThat(app.countEffects(key)).isZero();
    assertThatExceptionOfType(CardDeclined.class)
        .isThrownBy(() -> app.getPayments().chargeWithoutTransaction(key, 10, FAIL_IF_CALLED));
  }

  @ParameterizedTest
  @EnumSource
  void leasedExceptionInOuterTransactionReleasesKeyImmediately(StoreEnvironment environment) {
    TestApplication app = environment.getApp();
    Callable<String> failing = app.insertEffectAndThrow(key, new IllegalArgumentException());

    app.executeInTransaction(_ -> {
      assertThatExceptionOfType(IllegalArgumentException.class)
          .isThrownBy(() -> app.getPayments().chargeLeased(key, failing));
      return app.getPayments().chargeLeased(key, () -> "second");
    });

    assertThat(app.getPayments().chargeLeased(key, FAIL_IF_CALLED)).isEqualTo("second");
  }

  @ParameterizedTest
  @EnumSource
  void mismatchDoesNotRollBackOuterTransaction(StoreEnvironment environment) {
    TestApplication app = environment.getApp();
    app.getPayments().charge(key, 10, () -> "first");

    app.executeInTransaction(_ -> {
      assertThatExceptionOfType(RequestMismatchException.class)
          .isThrownBy(() -> app.getPayments().charge(key, 99, FAIL_IF_CALLED));
      return Payments.callUnchecked(app.insertEffect(key));
    });

    assertThat(app.countEffects(key)).isOne();
  }

  @ParameterizedTest
  @MethodSource(TRANSACTIONAL_ENVIRONMENTS)
  void transactionalModeBeginsTransaction(StoreEnvironment environment) throws Exception {
    TestApplication app = environment.getApp();
    Operation<String> pay =
        app.getBean(Idempotency.class)
            .operation("pay", String.class, options -> options.mode(Mode.TRANSACTIONAL));

    assertThatExceptionOfType(IllegalArgumentException.class)
        .isThrownBy(() ->
            pay.execute(
                key, 10, app.insertEffectAndThrow(key, new IllegalArgumentException())::call));
    assertThat(app.countEffects(key)).isZero();

    assertThat(pay.execute(key, 10, app.insertEffect(key)::call))
        .isEqualTo(pay.execute(key, 10, FAIL_IF_CALLED::call));
    assertThat(app.countEffects(key)).isOne();
  }

  @ParameterizedTest
  @EnumSource
  void unstorableResultRollsBackOrMarksRecordSpent(StoreEnvironment environment) {
    TestApplication app = environment.getApp();
    Thread unstorable = Thread.currentThread();
    Callable<Object> work =
        () -> {
          app.insertEffect(key).call();
          return unstorable;
        };

    if (environment.usesTransactionalStore()) {
      assertThatExceptionOfType(UnstorableResultException.class)
          .isThrownBy(() -> app.getPayments().chargeReturningObject(key, work))
          .withMessageContaining("java.lang.Thread");
      assertThat(app.countEffects(key)).isZero();
      assertThat(app.getPayments().chargeReturningObject(key, () -> "again")).isEqualTo("again");
    } else {
      assertThat(app.getPayments().chargeReturningObject(key, work)).isSameAs(unstorable);
      assertThat(app.countEffects(key)).isOne();
      assertThatExceptionOfType(ResultUnavailableException.class)
          .isThrownBy(() ->
              environment
                  .getSecondApp()
                  .getPayments()
                  .chargeReturningObject(key, FAIL_IF_CALLED::call));
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB", "POSTGRESQL"})
  void staleSnapshotReplaysOrThrowsSerializationFailure(StoreEnvironment environment)
      throws Exception {
    TestApplication app = environment.getApp();
    TransactionTemplate repeatable =
        new TransactionTemplate(app.getBean(PlatformTransactionManager.class));
    repeatable.setIsolationLevel(Isolation.REPEATABLE_READ.value());
    BlockingCallable reader =
        BlockingCallable.startBlocked(
            body ->
                repeatable.execute(_ -> {
                  app.countEffects(key);
                  return Payments.callUnchecked(body);
                }),
            () -> app.getPayments().charge(key, 10, FAIL_IF_CALLED));
    String receipt =
        environment
            .getSecondApp()
            .getPayments()
            .charge(key, 10, environment.getSecondApp().insertEffect(key));

    if (environment == StoreEnvironment.POSTGRESQL) {
      assertThatExceptionOfType(ConcurrencyFailureException.class)
          .isThrownBy(reader::releaseAndGetResult)
          .withMessageContaining("could not serialize");
    } else {
      assertThat(reader.releaseAndGetResult()).isEqualTo(receipt);
    }
    assertThat(app.countEffects(key)).isOne();
  }

  @ParameterizedTest
  @MethodSource("dev.idempotency.scenarios.StoreEnvironment#getJdbcEnvironments")
  void twoInstancesWaitingForRollbackHaveOneEffect(StoreEnvironment environment) throws Exception {
    try (TestApplication third = environment.builder().start()) {
      for (int round = 0; round < 4; round++) {
        assertOneEffectAfterRollback(
            environment.getApp(), List.of(environment.getSecondApp(), third), round % 2 == 0);
      }
    }
  }

  private static void assertOneEffectAfterRollback(
      TestApplication first, List<TestApplication> others, boolean inOuterTransaction)
      throws Exception {
    String key = TestApplication.createKey();
    BlockingCallable failing =
        BlockingCallable.startBlocked(
            body -> first.getPayments().charge(key, 10, body),
            first.insertEffectAndThrow(key, new IllegalArgumentException()));
    List<Future<String>> queued = new ArrayList<>();
    for (TestApplication app : others) {
      Supplier<String> call = () -> app.getPayments().charge(key, 10, app.insertEffect(key));
      queued.add(
          ConcurrentCalls.submitAndAssertBlocked(
              inOuterTransaction ? () -> callInOuterTransaction(app, key, call) : call::get));
    }
    assertThatExceptionOfType(IllegalArgumentException.class)
        .isThrownBy(failing::releaseAndGetResult);

    List<String> receipts = new ArrayList<>();
    for (Future<String> call : queued) {
      try {
        receipts.add(ConcurrentCalls.getResult(call));
      } catch (UnexpectedRollbackException _) {
        assertThat(inOuterTransaction)
            .as("The library must retry a transaction that it started")
            .isTrue();
      }
    }
    assertThat(Set.copyOf(receipts)).hasSize(1);
    assertThat(first.countEffects(key)).isOne();
    assertThat(List.of(first.countEffects("before" + key), first.countEffects("after" + key)))
        .containsOnly(inOuterTransaction ? receipts.size() : 0);
  }

  /** Calls between two other writes of one transaction, and suppresses an in-progress exception. */
  private static String callInOuterTransaction(
      TestApplication app, String key, Supplier<String> call) {
    return app.executeInTransaction(_ -> {
      Payments.callUnchecked(app.insertEffect("before" + key));
      try {
        return call.get();
      } catch (RequestInProgressException _) {
        return "swallowed";
      } finally {
        Payments.callUnchecked(app.insertEffect("after" + key));
      }
    });
  }

  @ParameterizedTest
  @MethodSource("dev.idempotency.scenarios.StoreEnvironment#getTransactionalEnvironments")
  void ttlStartsAtCommitOfLongTransaction(StoreEnvironment environment) {
    TestApplication app = environment.getApp();
    Callable<String> slow =
        () -> {
          Thread.sleep(1_100);
          return app.insertEffect(key).call();
        };

    app.getPayments().notifyWithShortTtl(key, slow);
    app.getPayments().notifyWithShortTtl(key, BlockingCallable.FAIL_IF_CALLED);
    app.executeInTransaction(_ -> {
      app.getPayments().notifyWithShortTtl(key + "/early", app.insertEffect(key));
      return Payments.callUnchecked(slow);
    });
    app.getPayments().notifyWithShortTtl(key + "/early", BlockingCallable.FAIL_IF_CALLED);

    assertThat(app.countEffects(key)).isEqualTo(3);
  }

  @Test
  void abortedPostgreSqlTransactionRecordsNothing() {
    TestApplication app = StoreEnvironment.POSTGRESQL.getApp();
    Callable<String> swallowing =
        () -> {
          app.insertEffect(key).call();
          return catchThrowable(() -> app.getJdbcTemplate().execute("SELECT 1 / 0")).getMessage();
        };

    assertThatThrownBy(() -> app.getPayments().chargeLeasedInTransaction(key, swallowing))
        .hasMessageContaining("would commit nothing");
    app.getPayments().chargeLeasedInTransaction(key, app.insertEffect(key));

    assertThat(app.countEffects(key)).isOne();
  }

  @Test
  void unstorableReplayForExceptionReleasesKey() {
    TestApplication app = StoreEnvironment.H2.getApp();

    assertThatThrownBy(
            () -> app.getPayments().charge(key, 1, app.insertEffectAndThrow(key, new Unstorable())))
        .isInstanceOf(Unstorable.class);
    app.getPayments().charge(key, 1, app.insertEffect(key));

    assertThat(app.countEffects(key)).isOne();
  }

  static final class Unstorable extends Payments.CardDeclined {
    final Thread thread = Thread.currentThread();

    Unstorable() {
      super(51);
    }
  }
}
