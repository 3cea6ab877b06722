package dev.idempotency.scenarios;

import static dev.idempotency.scenarios.BlockingCallable.FAIL_IF_CALLED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import dev.idempotency.Idempotency;
import dev.idempotency.Mode;
import dev.idempotency.Operation;
import dev.idempotency.RequestInProgressException;
import dev.idempotency.StoreUnavailableException;
import dev.idempotency.test.servers.FaultProxy;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

@Tag("slow")
class StoreFaultTest {

  private static final String SERVERS =
      "dev.idempotency.scenarios.StoreEnvironment#getServerEnvironments";

  private final String key = TestApplication.createKey();
  private FaultProxy proxy;
  private TestApplication app;
  private Payments payments;
  private Payments otherInstance;

  private void startAppWithProxy(StoreEnvironment environment) {
    startAppWithProxy(environment, "1s");
  }

  private void startAppWithProxy(StoreEnvironment environment, String storeTimeout) {
    otherInstance = environment.getSecondApp().getPayments();
    proxy = FaultProxy.start(environment.getServer());
    app = environment.builder(proxy).with("idempotency.store-timeout=" + storeTimeout).start();
    payments = app.getPayments();
    payments.chargeWithoutTransaction("warm-up" + key, 1, () -> "");
  }

  @AfterEach
  void stopApp() {
    proxy.resumeTraffic();
    proxy.acceptConnections();
    app.close();
    proxy.close();
  }

  @ParameterizedTest
  @MethodSource(SERVERS)
  void lostClaimReplyLeavesNoOrphanedClaim(StoreEnvironment environment) {
    startAppWithProxy(environment);
    AtomicInteger runs = new AtomicInteger();
    Callable<String> work = () -> "run " + runs.incrementAndGet();
    proxy.dropNextReply(key);

    // Either the client resends the claim, or the call fails and its claim is released.
    Throwable failure = catchThrowable(() -> payments.chargeWithoutTransaction(key, 1, work));

    assertThat(proxy.isFaultPending()).isFalse();
    assertThat(failure).matches(e -> e == null || e instanceof StoreUnavailableException);
    assertThat(otherInstance.chargeWithoutTransaction(key, 1, work)).isEqualTo("run 1");
    assertThat(runs).hasValue(1);
  }

  @ParameterizedTest
  @MethodSource(SERVERS)
  void lostCompletionReplyDoesNotFailCall(StoreEnvironment environment) {
    startAppWithProxy(environment);
    Callable<String> work =
        () -> {
          proxy.dropNextReply();
          return "done";
        };

    assertThat(payments.chargeWithoutTransaction(key, 1, work)).isEqualTo("done");

    assertThat(proxy.isFaultPending()).isFalse();
    assertThat(payments.chargeWithoutTransaction(key, 1, FAIL_IF_CALLED)).isEqualTo("done");
    assertThat(otherInstance.chargeWithoutTransaction(key, 1, FAIL_IF_CALLED)).isEqualTo("done");
  }

  @ParameterizedTest
  @MethodSource(SERVERS)
  void unresponsiveOrUnreachableStoreFailsCallsWithinTimeout(StoreEnvironment environment)
      throws Exception {
    startAppWithProxy(environment);
    proxy.bufferTraffic();
    assertCallsFailWithinTimeout();
    proxy.refuseConnections();
    proxy.closeConnections();
    proxy.resumeTraffic();
    assertCallsFailWithinTimeout();
    proxy.acceptConnections();

    await()
        .atMost(Duration.ofSeconds(30))
        .ignoreException(StoreUnavailableException.class)
        .until(() -> payments.chargeWithoutTransaction(key + 0, 1, () -> "ran"), "ran"::equals);
  }

  private void assertCallsFailWithinTimeout() throws Exception {
    long start = System.nanoTime();

    List<Throwable> failures =
        ConcurrentCalls.invokeConcurrently(
            24,
            i ->
                catchThrowable(
                    () -> payments.chargeWithoutTransaction(key + i % 12, 1, FAIL_IF_CALLED)));

    assertThat(failures).hasOnlyElementsOfType(StoreUnavailableException.class);
    assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(Duration.ofSeconds(4));
  }

  @ParameterizedTest
  @MethodSource(SERVERS)
  void returnsAndRecordsResultAfterOutageDuringCall(StoreEnvironment environment) {
    startAppWithProxy(environment);
    Callable<String> work =
        () -> {
          proxy.refuseConnections();
          proxy.closeConnections();
          return "done";
        };

    assertThat(payments.chargeWithoutTransaction(key, 1, work)).isEqualTo("done");
    assertThat(payments.chargeWithoutTransaction(key, 1, FAIL_IF_CALLED)).isEqualTo("done");
    proxy.acceptConnections();

    assertThat(otherInstance.chargeWithoutTransaction(key, 1, FAIL_IF_CALLED)).isEqualTo("done");
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL", "MYSQL", "MARIADB"})
  void storeTimeoutRollsBackTransaction(StoreEnvironment environment) {
    startAppWithProxy(environment);
    Callable<String> work =
        () -> {
          String receipt = app.insertEffect(key).call();
          proxy.bufferTraffic();
          return receipt;
        };

    assertThatExceptionOfType(StoreUnavailableException.class)
        .isThrownBy(() -> payments.charge(key, 1, work));
    proxy.resumeTraffic();

    otherInstance.charge(key, 1, environment.getSecondApp().insertEffect(key));
    assertThat(environment.getSecondApp().countEffects(key)).isOne();
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL", "MYSQL", "MARIADB"})
  void lostCommitReplyDoesNotReleaseKey(StoreEnvironment environment) {
    startAppWithProxy(environment);
    Callable<String> work =
        () -> {
          TransactionSynchronizationManager.registerSynchronization(
              new TransactionSynchronization() {
                @Override
                public void beforeCompletion() {
                  awaitIdleProxy();
                  proxy.dropNextReply();
                }
              });
          return app.insertEffect(key).call();
        };

    assertThatThrownBy(() -> payments.charge(key, 1, work)).isInstanceOf(RuntimeException.class);
    assertThat(payments.charge(key, 1, FAIL_IF_CALLED)).isNotNull();
    assertThat(app.countEffects(key)).isOne();

    Operation<String> leased =
        app.getBean(Idempotency.class)
            .operation(
                "unknown",
                String.class,
                options -> options.mode(Mode.LEASED).maxWait(Duration.ZERO));
    assertThatThrownBy(() ->
            app.executeInTransaction(
                _ -> leased.execute(key, 1, () -> Payments.callUnchecked(work))))
        .isInstanceOf(RuntimeException.class);
    assertThatExceptionOfType(RequestInProgressException.class)
        .isThrownBy(() -> leased.execute(key, 1, FAIL_IF_CALLED::call));
  }

  @ParameterizedTest
  @MethodSource(SERVERS)
  void firstLeasedCallTakesTwoRoundTrips(StoreEnvironment environment) {
    startAppWithProxy(environment);

    assertThat(
            measureMinRoundTrips(i -> payments.chargeWithoutTransaction(key + i, 1, () -> "done")))
        .isEqualTo(2);
    assertThat(
            measureMinRoundTrips(
                i -> payments.chargeWithoutTransaction(key + i, 1, FAIL_IF_CALLED)))
        .isEqualTo(environment == StoreEnvironment.MONGODB ? 2 : 1); // A failed insert and a read.
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL", "MYSQL", "MARIADB", "MONGODB"})
  void transactionalCallAddsOneStatementOrTwoWithResult(StoreEnvironment environment) {
    startAppWithProxy(environment);
    long baselineRoundTrips =
        measureMinRoundTrips(
            _ -> app.executeInTransaction(_ -> Payments.callUnchecked(app.insertEffect(key))));

    assertThat(measureMinRoundTrips(i -> payments.notifyPaid(key + i, app.insertEffect(key))))
        .isEqualTo(baselineRoundTrips + 1);
    assertThat(measureMinRoundTrips(i -> payments.charge(key + i, 1, app.insertEffect(key))))
        .isEqualTo(baselineRoundTrips + 2);
  }

  @ParameterizedTest
  @MethodSource(SERVERS)
  void batchTakesTwoRoundTrips(StoreEnvironment environment) {
    startAppWithProxy(environment, "20s");

    assertThat(
            measureMinRoundTrips(i ->
                payments.countEventsWithoutTransaction(
                    IntStream.range(0, 100)
                        .mapToObj(n -> new Payments.Event(key + i + "/" + n, 1))
                        .toList(),
                    unprocessed -> assertThat(unprocessed).hasSize(100))))
        // Through r2dbc-postgresql, a request is BEGIN, its settings, its statement and COMMIT.
        .isEqualTo(environment == StoreEnvironment.R2DBC ? 8 : 2);
  }

  /** A pool that opens connections in the background would receive the next fault. */
  private void awaitIdleProxy() {
    AtomicLong previousCount = new AtomicLong(-1);
    await()
        .pollInterval(Duration.ofMillis(200))
        .until(() -> {
          long count = proxy.getRoundTripCount();
          return previousCount.getAndSet(count) == count;
        });
  }

  /** Returns the minimum of 30 calls, because pools and drivers occasionally add round trips. */
  private long measureMinRoundTrips(Consumer<Integer> call) {
    return IntStream.range(0, 30)
        .mapToLong(i -> {
          proxy.resetRoundTripCount();
          call.accept(i);
          return proxy.getRoundTripCount();
        })
        .min()
        .orElseThrow();
  }

  @ParameterizedTest
  @MethodSource(SERVERS)
  void localDuplicatesWaitWithoutPollingStore(StoreEnvironment environment) throws Exception {
    startAppWithProxy(environment);
    BlockingCallable first =
        BlockingCallable.startBlocked(
            body -> payments.chargeWithoutTransaction(key, 1, body), () -> "done");
    proxy.resetRoundTripCount();
    List<Future<String>> duplicates =
        IntStream.range(0, 1000)
            .mapToObj(_ ->
                ConcurrentCalls.submit(
                    () -> payments.chargeWithoutTransaction(key, 1, FAIL_IF_CALLED)))
            .toList();
    await().until(() -> duplicates.stream().filter(Future::isDone).count() == 1000 - 64);
    first.releaseAndGetResult();

    assertThat(
            duplicates.stream().map(call -> catchThrowable(() -> ConcurrentCalls.getResult(call))))
        .filteredOn(Objects::nonNull)
        .hasSize(1000 - 64)
        .allMatch(failure -> failure.getMessage().contains("idempotency.limits.max-waiters"));
    assertThat(proxy.getRoundTripCount()).isLessThan(20);
  }
}
