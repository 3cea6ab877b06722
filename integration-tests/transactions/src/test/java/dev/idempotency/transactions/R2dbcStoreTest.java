package dev.idempotency.transactions;

import static dev.idempotency.transactions.ReactiveTransactionContract.TIMEOUT;
import static dev.idempotency.transactions.TestApplications.countEffects;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.IdempotencyContext;
import dev.idempotency.Idempotent;
import dev.idempotency.Mode;
import dev.idempotency.NotHashed;
import dev.idempotency.RequestInProgressException;
import dev.idempotency.ResultUnavailableException;
import dev.idempotency.r2dbc.R2dbcStore;
import dev.idempotency.test.servers.Database;
import dev.idempotency.test.servers.Server;
import dev.idempotency.transactions.ReactiveTransactionContract.MethodType;
import dev.idempotency.transactions.ReactiveTransactionContract.MonoService;
import io.r2dbc.pool.ConnectionPool;
import io.r2dbc.spi.ConnectionFactories;
import java.io.IOException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.dao.DataIntegrityViolationException;
import org.springframework.r2dbc.core.DatabaseClient;
import org.springframework.transaction.ReactiveTransactionManager;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.reactive.TransactionalOperator;
import org.springframework.transaction.support.DefaultTransactionDefinition;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Records of the R2DBC store in reactive transactions. */
@ExtendWith(BlockingCallDetector.class)
class R2dbcStoreTest {

  private static final Database DATABASE = TestApplications.DATABASE;

  private static ConfigurableApplicationContext context;

  private final String key = TestApplications.createKey();
  private final MonoService service = context.getBean(MonoService.class);
  private final OptionsService options = context.getBean(OptionsService.class);
  private final ReactiveTransactionManager manager =
      context.getBean(ReactiveTransactionManager.class);
  private final TransactionalOperator operator = TransactionalOperator.create(manager);

  @BeforeAll
  static void startApplication() {
    context =
        R2dbcApplication.createBuilder(
                DATABASE.getR2dbcUrl(),
                MonoService.class,
                SuspendingService.class,
                OptionsService.class)
            .properties("idempotency.store=r2dbc", "idempotency.r2dbc.table-name=reactive_record")
            .run();
  }

  @AfterAll
  static void stopApplication() {
    context.close();
  }

  private static Mono<Void> executeSql(String sql) {
    return context.getBean(DatabaseClient.class).sql(sql).then();
  }

  /** Writes one row for the key, and emits a unique result. */
  private Mono<String> insertEffect() {
    return executeSql("INSERT INTO effect VALUES ('%s')".formatted(key))
        .then(Mono.fromSupplier(TestApplications::createKey));
  }

  /** Subscribes on a non-blocking thread, as a request handler would. */
  private Mono<String> post(MethodType type, Mono<String> work) {
    SuspendingService suspending = context.getBean(SuspendingService.class);
    Mono<String> call =
        switch (type) {
          case MONO -> service.post(key, work);
          case TRANSACTIONAL_MONO -> service.postInTransaction(key, work);
          case SUSPENDING -> SuspendingServiceKt.callSuspending(suspending, false, key, work);
          case TRANSACTIONAL_SUSPENDING ->
              SuspendingServiceKt.callSuspending(suspending, true, key, work);
        };
    return call.subscribeOn(Schedulers.parallel());
  }

  private static long queryNumber(String sql) {
    try (Connection connection = DATABASE.connect();
        Statement statement = connection.createStatement();
        ResultSet result = statement.executeQuery(sql)) {
      result.next();
      return result.getLong(1);
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  private long countRecords() {
    return queryNumber(
        "SELECT COUNT(*) FROM reactive_record WHERE idempotency_key = '%s'".formatted(key));
  }

  /** Counts the key's effects that the transaction of its record has written. */
  private long countEffectsOfRecordTransaction() {
    return queryNumber(
        """
        SELECT COUNT(*) FROM effect e JOIN reactive_record r ON r.idempotency_key = e.name
        WHERE e.name = '%s' AND e.xmin = r.xmin
        """
            .formatted(key));
  }

  private void assertRetryLeavesOneEffect(MethodType type) {
    String result = post(type, insertEffect()).block(TIMEOUT);

    assertThat(post(type, insertEffect()).block(TIMEOUT)).isEqualTo(result);
    assertThat(countEffects(key)).isOne();
  }

  private static void awaitIdlePool() {
    ConnectionPool pool = context.getBean(ConnectionPool.class);
    await().atMost(TIMEOUT).until(() -> pool.getMetrics().orElseThrow().acquiredSize() == 0);
  }

  @ParameterizedTest
  @EnumSource
  void recordCommitsInDeclaredTransactionAndIsOtherwiseLeased(MethodType type) {
    assertRetryLeavesOneEffect(type);

    assertThat(countRecords()).isOne();
    assertThat(countEffectsOfRecordTransaction())
        .isEqualTo(type.name().startsWith("TRANSACTIONAL") ? 1 : 0);
  }

  @ParameterizedTest
  @EnumSource
  void duplicatesInCallersTransactionReplayAndCommitWithIt(MethodType type) {
    Mono<String> call = post(type, insertEffect());

    List<String> results =
        call.mergeWith(call)
            .concatWith(call)
            .as(operator::transactional)
            .collectList()
            .block(TIMEOUT);

    assertThat(results).hasSize(3).containsOnly(call.block(TIMEOUT));
    assertThat(countEffects(key)).isOne();
    assertThat(countEffectsOfRecordTransaction()).isOne();
  }

  @ParameterizedTest
  @EnumSource
  void rollbackOfCallerLeavesNoRecord(MethodType type) {
    operator
        .execute(status -> post(type, insertEffect()).doOnNext(_ -> status.setRollbackOnly()))
        .blockLast(TIMEOUT);

    assertThat(countRecords()).isZero();
    assertRetryLeavesOneEffect(type);
  }

  @ParameterizedTest
  @EnumSource(names = {"TRANSACTIONAL_MONO", "TRANSACTIONAL_SUSPENDING"})
  void failureAndFailedCommitLeaveNoRecord(MethodType type) {
    Mono<String> failing = insertEffect().then(Mono.error(new IllegalStateException("work")));
    Mono<String> uncommittable =
        executeSql(TestApplications.VIOLATE_DEFERRED_CONSTRAINT).then(insertEffect());

    assertThatThrownBy(() -> post(type, failing).block(TIMEOUT)).hasMessage("work");
    assertThatThrownBy(() -> post(type, uncommittable).block(TIMEOUT))
        .isInstanceOf(DataIntegrityViolationException.class);

    assertThat(countRecords()).isZero();
    assertRetryLeavesOneEffect(type);
  }

  @ParameterizedTest
  @EnumSource
  void concurrentDuplicatesHaveOneEffect(MethodType type) {
    List<String> results =
        Flux.range(0, 32).flatMap(_ -> post(type, insertEffect())).collectList().block(TIMEOUT);

    assertThat(results).hasSize(32).containsOnly(results.getFirst());
    assertThat(countEffects(key)).isOne();
  }

  @Test
  void concurrentCallsWithDifferentKeysShareOneTransaction() {
    Flux.range(0, 40)
        .flatMap(index -> service.postInTransaction(key + index, insertEffect()))
        .as(operator::transactional)
        .blockLast(TIMEOUT);

    assertThat(countEffects(key)).isEqualTo(40);
    assertThat(service.postInTransaction(key + 39, insertEffect()).block(TIMEOUT)).isNotNull();
    assertThat(countEffects(key)).isEqualTo(40);
  }

  @Test
  void resultIsInvisibleOutsideUntilCommit() {
    Mono<String> call = service.postWithoutWaiting(key, insertEffect());
    CompletableFuture<String> uncommitted = new CompletableFuture<>();
    CompletableFuture<String> commit = new CompletableFuture<>();
    CompletableFuture<String> caller =
        call.doOnNext(uncommitted::complete)
            .then(Mono.fromFuture(commit))
            .as(operator::transactional)
            .toFuture();
    assertThat(uncommitted).succeedsWithin(TIMEOUT);

    assertThatThrownBy(() -> call.block(TIMEOUT)).isInstanceOf(RequestInProgressException.class);

    commit.complete("committed");
    assertThat(caller).succeedsWithin(TIMEOUT);
    assertThat(call.block(TIMEOUT)).isEqualTo(uncommitted.join());
  }

  @ParameterizedTest
  @EnumSource
  void cancellationOfCallerCancelsWorkAndLeavesNoRecord(MethodType type) {
    AtomicBoolean inserted = new AtomicBoolean();
    AtomicBoolean cancelled = new AtomicBoolean();
    Mono<String> never =
        Mono.<String>never()
            .doOnSubscribe(_ -> inserted.set(true))
            .doOnCancel(() -> cancelled.set(true));
    Disposable caller = operator.transactional(post(type, insertEffect().then(never))).subscribe();
    await().atMost(TIMEOUT).untilTrue(inserted);

    caller.dispose();

    await().atMost(TIMEOUT).untilTrue(cancelled);
    awaitIdlePool();
    assertThat(countRecords()).isZero();
    assertRetryLeavesOneEffect(type);
  }

  /** A statement that followed the rollback would commit by itself. */
  @Test
  void cancellationDuringClaimLeavesNoRecord() throws SQLException {
    try (Connection blocker = DATABASE.connect();
        Statement statement = blocker.createStatement()) {

      blocker.setAutoCommit(false);
      statement.execute("LOCK TABLE reactive_record");
      Disposable caller =
          operator.transactional(service.postInTransaction(key, insertEffect())).subscribe();
      await()
          .atMost(TIMEOUT)
          .until(() -> queryNumber("SELECT COUNT(*) FROM pg_locks WHERE NOT granted") > 0);

      caller.dispose();
      blocker.rollback();
    }

    awaitIdlePool();
    assertThat(countRecords()).isZero();
    assertRetryLeavesOneEffect(MethodType.TRANSACTIONAL_MONO);
  }

  @Test
  void cancelledCallPreventsCommitOfItsPartialEffect() {
    CompletableFuture<String> inserted = new CompletableFuture<>();
    Mono<Void> work = insertEffect().doOnNext(inserted::complete).then(Mono.never());
    Mono<Void> caller =
        options.postWithoutResult(key, work).takeUntilOther(Mono.fromFuture(inserted));

    assertThatThrownBy(() -> operator.transactional(caller).block(TIMEOUT))
        .hasMessageContaining("an idempotent call within it failed");

    assertThat(countRecords()).isZero();
    assertThat(countEffects(key)).isZero();
  }

  @Test
  void cancellationDoesNotStopOwnTransaction() {
    AtomicBoolean inserted = new AtomicBoolean();
    CompletableFuture<String> result = new CompletableFuture<>();
    Mono<String> work =
        insertEffect().doOnNext(_ -> inserted.set(true)).then(Mono.fromFuture(result));
    Disposable caller = service.postInTransaction(key, work).subscribe();
    await().atMost(TIMEOUT).untilTrue(inserted);

    caller.dispose();
    result.complete("first");

    assertThat(service.postInTransaction(key, insertEffect()).block(TIMEOUT)).isEqualTo("first");
    assertThat(countEffects(key)).isOne();
  }

  @Test
  void rollbackToSavepointRemovesOnlyLaterRecords() {
    Mono<String> earlierCall =
        service.postInTransaction(key + "earlier", Mono.fromSupplier(TestApplications::createKey));
    Mono<String> call = post(MethodType.TRANSACTIONAL_MONO, insertEffect());
    Mono<String> rolledBack =
        call.then(Mono.<String>error(new IllegalStateException()))
            .as(service::runInSavepoint)
            .onErrorComplete();

    List<String> results =
        Flux.concat(earlierCall, rolledBack, call)
            .as(operator::transactional)
            .collectList()
            .block(TIMEOUT);

    assertThat(results).containsExactly(earlierCall.block(TIMEOUT), call.block(TIMEOUT));
    assertThat(countEffects(key)).isOne();
  }

  @Test
  void requiresNewSurvivesRollbackOfCaller() {
    Mono<String> call = service.postInNewTransaction(key, insertEffect());

    String result =
        operator.execute(status -> call.doOnNext(_ -> status.setRollbackOnly())).blockLast(TIMEOUT);

    assertThat(call.block(TIMEOUT)).isEqualTo(result);
    assertThat(countEffectsOfRecordTransaction()).isOne();
  }

  @Test
  void callInReadOnlyTransactionIsLeased() {
    DefaultTransactionDefinition readOnly = new DefaultTransactionDefinition();
    readOnly.setReadOnly(true);
    TransactionalOperator readOnlyOperator = TransactionalOperator.create(manager, readOnly);
    Mono<String> call = service.post(key, Mono.fromSupplier(TestApplications::createKey));

    assertThat(readOnlyOperator.transactional(call).block(TIMEOUT)).isEqualTo(call.block(TIMEOUT));
    assertThatThrownBy(
            () -> readOnlyOperator.transactional(options.postOnce(key, call)).block(TIMEOUT))
        .isInstanceOf(IdempotencyConfigurationException.class);
  }

  @Test
  void checkedExceptionThatCommitsMarksRecordSpent() {
    Mono<String> call =
        service.postInTransaction(key, insertEffect().then(Mono.error(new IOException())));

    assertThatThrownBy(() -> call.block(TIMEOUT)).hasCauseInstanceOf(IOException.class);
    assertThatThrownBy(() -> call.block(TIMEOUT)).isInstanceOf(ResultUnavailableException.class);
    assertThat(countEffects(key)).isOne();
  }

  @Test
  void replayForExceptionIsRecordedAfterRollback() {
    AtomicInteger runCount = new AtomicInteger();
    Mono<String> work =
        insertEffect()
            .then(
                Mono.error(
                    () -> new IllegalArgumentException("run " + runCount.incrementAndGet())));

    assertThatThrownBy(() -> options.postOnce(key, work).block(TIMEOUT)).hasMessage("run 1");
    assertThatThrownBy(() -> options.postOnce(key, work).block(TIMEOUT)).hasMessage("run 1");
    assertThat(countRecords()).isOne();
    assertThat(countEffects(key)).isZero();
  }

  @ParameterizedTest
  @EnumSource
  void idempotencyContextIsInReactorContext(MethodType type) {
    Mono<String> readKey =
        Mono.deferContextual(view -> Mono.just(view.get(IdempotencyContext.class).key()));

    assertThat(post(type, insertEffect().then(readKey)).block(TIMEOUT)).isEqualTo(key);
    assertThat(options.postLeased(key, insertEffect().then(readKey)).block(TIMEOUT)).isEqualTo(key);
  }

  @Test
  void leasedStepIsReplayedOutsideTransactionAndRefusedInside() {
    Mono<String> step =
        Mono.deferContextual(view ->
            Mono.fromFuture(
                view.get(IdempotencyContext.class)
                    .runAsyncStep("insert", String.class, () -> insertEffect().toFuture())));

    assertThatThrownBy(() -> service.postInTransaction(key, step).block(TIMEOUT))
        .hasMessageContaining("reactive transaction, which cannot be suspended");
    assertThatThrownBy(() ->
            service
                .post(key, step.then(Mono.error(new IllegalStateException("work"))))
                .block(TIMEOUT))
        .hasMessage("work");
    assertThat(service.post(key, step).block(TIMEOUT)).isNotNull();
    assertThat(countEffects(key)).isOne();
  }

  @Test
  void synchronousMethodIsLeasedAndHasNoTransactionalSteps() {
    assertThat(options.postSynchronously(key, () -> {}))
        .isEqualTo(options.postSynchronously(key, () -> {}));
    assertThatThrownBy(() ->
            options.postSynchronously(
                key + "step",
                () -> IdempotencyContext.current().runTransactionalStep("step", () -> {})))
        .hasMessageContaining("cannot join a transaction");
  }

  @Test
  void tableOfAnotherApplicationIsRefused() {
    String url = Server.getShared(DATABASE.kind()).createDatabase().getR2dbcUrl();
    try (R2dbcStore store =
        R2dbcStore.builder(ConnectionFactories.get(url)).createTable(true).build()) {
      store.registerApplication("billing");
    }

    assertThatThrownBy(
            R2dbcApplication.createBuilder(url)
                    .properties("idempotency.store=r2dbc", "spring.application.name=orders")
                ::run)
        .hasStackTraceContaining(
            "idempotency.r2dbc.table-name='idempotency_record' belong to the application 'billing'");
  }

  static class OptionsService {

    @Idempotent(key = "#key", mode = Mode.TRANSACTIONAL, replayFor = IllegalArgumentException.class)
    @Transactional
    public Mono<String> postOnce(String key, @NotHashed Mono<String> work) {
      return work;
    }

    @Idempotent(key = "#key", mode = Mode.LEASED)
    public Mono<String> postLeased(String key, @NotHashed Mono<String> work) {
      return work;
    }

    @Idempotent(key = "#key")
    public Mono<Void> postWithoutResult(String key, @NotHashed Mono<Void> work) {
      return work;
    }

    @Idempotent(key = "#key")
    public String postSynchronously(String key, @NotHashed Runnable work) {
      work.run();
      return TestApplications.createKey();
    }
  }
}
