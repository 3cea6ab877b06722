package dev.idempotency.transactions;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.idempotency.Idempotent;
import dev.idempotency.NotHashed;
import dev.idempotency.RequestInProgressException;
import dev.idempotency.ResultUnavailableException;
import dev.idempotency.transactions.TestApplications.Store;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.transaction.ReactiveTransactionManager;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.reactive.TransactionalOperator;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;

/** The behavior under every reactive transaction manager. */
@ExtendWith(BlockingCallDetector.class)
abstract class ReactiveTransactionContract {

  static final Duration TIMEOUT = Duration.ofSeconds(30);

  enum MethodType {
    MONO,
    TRANSACTIONAL_MONO,
    SUSPENDING,
    TRANSACTIONAL_SUSPENDING
  }

  final String key = TestApplications.createKey();

  abstract TestApplications getApplications();

  /** Writes one row for the key, and emits a unique result. */
  abstract Mono<String> insertEffect(Store store);

  abstract long countEffects(Store store);

  static Stream<Arguments> getMethods() {
    return Stream.of(Store.values())
        .flatMap(store -> Stream.of(MethodType.values()).map(type -> Arguments.of(store, type)));
  }

  final Mono<String> post(Store store, MethodType type, Mono<String> work) {
    MonoService service = getService(store);
    SuspendingService suspending = getApplications().getBean(store, SuspendingService.class);
    return switch (type) {
      case MONO -> service.post(key, work);
      case TRANSACTIONAL_MONO -> service.postInTransaction(key, work);
      case SUSPENDING -> SuspendingServiceKt.callSuspending(suspending, false, key, work);
      case TRANSACTIONAL_SUSPENDING ->
          SuspendingServiceKt.callSuspending(suspending, true, key, work);
    };
  }

  final MonoService getService(Store store) {
    return getApplications().getBean(store, MonoService.class);
  }

  final TransactionalOperator createOperator(Store store) {
    return TransactionalOperator.create(
        getApplications().getBean(store, ReactiveTransactionManager.class));
  }

  final void assertRetryLeavesOneEffect(Store store, MethodType type) {
    String result = post(store, type, insertEffect(store)).block(TIMEOUT);
    assertThat(post(store, type, insertEffect(store)).block(TIMEOUT)).isEqualTo(result);
    assertThat(countEffects(store)).isOne();
  }

  @ParameterizedTest
  @MethodSource("getMethods")
  void rollbackByOperatorReleasesKey(Store store, MethodType type) {
    createOperator(store)
        .execute(status ->
            post(store, type, insertEffect(store)).doOnNext(_ -> status.setRollbackOnly()))
        .blockLast(TIMEOUT);

    assertThat(countEffects(store)).isZero();
    assertRetryLeavesOneEffect(store, type);
  }

  @ParameterizedTest
  @MethodSource("getMethods")
  void rollbackOfAnnotatedCallerReleasesKey(Store store, MethodType type) {
    Mono<String> caller =
        post(store, type, insertEffect(store))
            .then(Mono.error(new IllegalStateException("caller")));

    assertThatThrownBy(() -> getService(store).runInTransaction(caller).block(TIMEOUT))
        .hasMessage("caller");

    assertThat(countEffects(store)).isZero();
    assertRetryLeavesOneEffect(store, type);
  }

  @ParameterizedTest
  @MethodSource("getMethods")
  void duplicatesInSameTransactionReplay(Store store, MethodType type) {
    Mono<String> call = post(store, type, insertEffect(store));

    var results =
        call.mergeWith(call)
            .concatWith(call)
            .as(createOperator(store)::transactional)
            .collectList()
            .block(TIMEOUT);

    assertThat(results).hasSize(3).containsOnly(call.block(TIMEOUT));
    assertThat(countEffects(store)).isOne();
  }

  @ParameterizedTest
  @MethodSource("getMethods")
  void cancellationOfCallerCancelsWorkAndReleasesKey(Store store, MethodType type) {
    AtomicBoolean inserted = new AtomicBoolean();
    AtomicBoolean cancelled = new AtomicBoolean();
    Mono<String> work =
        insertEffect(store)
            .then(
                Mono.<String>never()
                    .doOnSubscribe(_ -> inserted.set(true))
                    .doOnCancel(() -> cancelled.set(true)));
    Disposable caller = createOperator(store).transactional(post(store, type, work)).subscribe();
    await().atMost(TIMEOUT).untilTrue(inserted);

    caller.dispose();

    await().atMost(TIMEOUT).untilTrue(cancelled);
    assertRetryLeavesOneEffect(store, type);
  }

  @ParameterizedTest
  @EnumSource
  void cancellationDoesNotStopOwnTransaction(Store store) {
    AtomicBoolean inserted = new AtomicBoolean();
    CompletableFuture<String> result = new CompletableFuture<>();
    Mono<String> work =
        insertEffect(store).doOnNext(_ -> inserted.set(true)).then(Mono.fromFuture(result));
    Disposable caller = post(store, MethodType.TRANSACTIONAL_MONO, work).subscribe();
    await().atMost(TIMEOUT).untilTrue(inserted);

    caller.dispose();
    result.complete("first");

    assertThat(post(store, MethodType.TRANSACTIONAL_MONO, insertEffect(store)).block(TIMEOUT))
        .isEqualTo("first");
    assertThat(countEffects(store)).isOne();
  }

  @ParameterizedTest
  @EnumSource
  void resultIsInvisibleOutsideUntilCommit(Store store) {
    Mono<String> call = getService(store).postWithoutWaiting(key, insertEffect(store));
    CompletableFuture<String> uncommitted = new CompletableFuture<>();
    CompletableFuture<String> commit = new CompletableFuture<>();
    CompletableFuture<String> caller =
        call.doOnNext(uncommitted::complete)
            .then(Mono.fromFuture(commit))
            .as(createOperator(store)::transactional)
            .toFuture();
    assertThat(uncommitted).succeedsWithin(TIMEOUT);

    assertThatThrownBy(() -> call.block(TIMEOUT)).isInstanceOf(RequestInProgressException.class);
    commit.complete("committed");

    assertThat(caller).succeedsWithin(TIMEOUT);
    assertThat(call.block(TIMEOUT)).isEqualTo(uncommitted.join());
  }

  @ParameterizedTest
  @EnumSource
  void checkedExceptionThatCommitsMarksRecordSpent(Store store) {
    Mono<String> call =
        post(
            store,
            MethodType.TRANSACTIONAL_MONO,
            insertEffect(store).then(Mono.error(new IOException())));

    assertThatThrownBy(() -> call.block(TIMEOUT)).hasCauseInstanceOf(IOException.class);

    assertThatThrownBy(() -> call.block(TIMEOUT)).isInstanceOf(ResultUnavailableException.class);
    assertThat(countEffects(store)).isOne();
  }

  @ParameterizedTest
  @EnumSource
  void failedCallCanBeRetriedInCallersTransaction(Store store) {
    post(store, MethodType.MONO, Mono.error(new IllegalStateException()))
        .onErrorResume(_ -> post(store, MethodType.MONO, insertEffect(store)))
        .as(createOperator(store)::transactional)
        .block(TIMEOUT);

    assertThat(countEffects(store)).isOne();
    assertRetryLeavesOneEffect(store, MethodType.MONO);
  }

  @ParameterizedTest
  @EnumSource
  void requiresNewSurvivesRollbackOfCaller(Store store) {
    Mono<String> call = getService(store).postInNewTransaction(key, insertEffect(store));

    String result =
        createOperator(store)
            .execute(status -> call.doOnNext(_ -> status.setRollbackOnly()))
            .blockLast(TIMEOUT);

    assertThat(call.block(TIMEOUT)).isEqualTo(result);
    assertThat(countEffects(store)).isOne();
  }

  static class MonoService {

    @Idempotent(key = "#key")
    public Mono<String> post(String key, @NotHashed Mono<String> work) {
      return work;
    }

    @Idempotent(key = "#key", maxWait = "0s")
    public Mono<String> postWithoutWaiting(String key, @NotHashed Mono<String> work) {
      return work;
    }

    @Idempotent(key = "#key")
    @Transactional
    public Mono<String> postInTransaction(String key, @NotHashed Mono<String> work) {
      return work;
    }

    @Idempotent(key = "#key", lease = "1s")
    @Transactional
    public Mono<String> postWithShortLease(String key, @NotHashed Mono<String> work) {
      return work;
    }

    @Idempotent(key = "#key")
    @Transactional(propagation = Propagation.REQUIRES_NEW)
    public Mono<String> postInNewTransaction(String key, @NotHashed Mono<String> work) {
      return work;
    }

    @Transactional
    public Mono<String> runInTransaction(Mono<String> work) {
      return work;
    }

    @Transactional(propagation = Propagation.NESTED)
    public Mono<String> runInSavepoint(Mono<String> work) {
      return work;
    }
  }
}
