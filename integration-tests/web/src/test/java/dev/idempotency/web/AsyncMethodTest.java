package dev.idempotency.web;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.idempotency.Idempotency;
import dev.idempotency.IdempotencyContext;
import dev.idempotency.Operation;
import dev.idempotency.RequestInProgressException;
import dev.idempotency.RequestMismatchException;
import dev.idempotency.web.HandlerBehavior.Receipt;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.http.ResponseEntity;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

@ExtendWith(EventLoopBlockingDetector.class)
class AsyncMethodTest {

  private static final Duration TIMEOUT = Duration.ofSeconds(60);

  private final String key = UUID.randomUUID().toString();
  private final HandlerBehavior behavior = new HandlerBehavior();

  private Mono<Receipt> pay(WebStack stack, int amount) {
    return stack
        .getApplication()
        .getBean(AsyncPaymentService.class)
        .payAsMono(key, amount, behavior.executeAsMono().map(ResponseEntity::getBody));
  }

  private CompletableFuture<Receipt> startFuture(WebStack stack) {
    return stack
        .getApplication()
        .getBean(AsyncPaymentService.class)
        .payAsStage(key, () -> behavior.executeAsFuture().thenApply(ResponseEntity::getBody))
        .toCompletableFuture();
  }

  @Test
  void detectsBlockingCallOnEventLoop() {
    Operation<String> blocking =
        WebStack.NETTY
            .getApplication()
            .getBean(Idempotency.class)
            .operation("blocking", String.class, options -> options.maxWait(Duration.ofSeconds(1)));

    Mono<String> duplicate =
        Mono.fromCallable(() -> blocking.execute(key, null, () -> "again"))
            .subscribeOn(Schedulers.parallel());

    blocking.execute(key, null, () -> duplicate.onErrorReturn("timed out").block(TIMEOUT));

    assertThat(EventLoopBlockingDetector.VIOLATIONS).isNotEmpty();
    EventLoopBlockingDetector.VIOLATIONS.clear();
  }

  @ParameterizedTest
  @EnumSource
  void monoClaimsOnSubscriptionAndReplaysForSecondSubscriber(WebStack stack) {
    var neverSubscribed = pay(stack, 99);
    Mono<Receipt> payment = pay(stack, 10);

    assertThat(payment.block(TIMEOUT)).isEqualTo(payment.block(TIMEOUT)).isNotNull();
    assertThat(behavior.executionCount).hasValue(1);
    assertThatThrownBy(() -> neverSubscribed.block(TIMEOUT))
        .isInstanceOf(RequestMismatchException.class);
  }

  @ParameterizedTest
  @EnumSource
  void cancelledMonoRunsToCompletion(WebStack stack) throws Exception {
    behavior.blockHandler();
    Disposable first = pay(stack, 10).subscribeOn(Schedulers.parallel()).subscribe();
    behavior.awaitEntry();
    first.dispose();
    behavior.unblockHandler();

    assertThat(pay(stack, 10).block(TIMEOUT)).isNotNull();
    assertThat(behavior.executionCount).hasValue(1);
  }

  @ParameterizedTest
  @EnumSource
  void duplicatesOnEventLoopsWaitForOneExecution(WebStack stack) throws Exception {
    Mono<Receipt> payment = pay(stack, 10);
    behavior.blockHandler();
    var all =
        Flux.range(0, 32)
            .flatMap(_ -> payment.subscribeOn(Schedulers.parallel()))
            .collectList()
            .toFuture();
    behavior.awaitEntry();
    behavior.unblockHandler();

    assertThat(all.get(60, TimeUnit.SECONDS)).hasSize(32).containsOnly(payment.block(TIMEOUT));
    assertThat(behavior.executionCount).hasValue(1);
  }

  @ParameterizedTest
  @EnumSource
  void monoIsExecutedAgainUntilErrorIsReplayable(WebStack stack) {
    behavior.response =
        () -> {
          throw behavior.executionCount.get() == 1
              ? new IllegalStateException()
              : new AsyncPaymentService.DeclinedException();
        };

    assertThatThrownBy(() -> pay(stack, 10).retry(3).block(TIMEOUT))
        .isInstanceOf(AsyncPaymentService.DeclinedException.class);
    assertThat(behavior.executionCount).hasValue(2);
  }

  @ParameterizedTest
  @EnumSource
  void methodRunsOnCallingThread(WebStack stack) {
    List<Thread> threads = new CopyOnWriteArrayList<>();
    AsyncPaymentService paymentService = stack.getApplication().getBean(AsyncPaymentService.class);
    Mono<Void> call =
        paymentService.runWithoutResult(key, () -> threads.add(Thread.currentThread()));

    call.then(call).block(TIMEOUT);
    paymentService
        .payAsStage(
            key,
            () -> {
              threads.add(Thread.currentThread());
              assertThat(IdempotencyContext.current().key()).isEqualTo(key);
              return CompletableFuture.completedFuture(null);
            })
        .toCompletableFuture()
        .join();

    assertThat(threads).containsExactly(Thread.currentThread(), Thread.currentThread());
  }

  @ParameterizedTest
  @EnumSource
  void cancelledFutureIsRecordedOnCompletion(WebStack stack) {
    behavior.blockHandler();
    startFuture(stack).cancel(true);
    assertThatThrownBy(startFuture(stack)::join)
        .hasCauseInstanceOf(RequestInProgressException.class);
    behavior.unblockHandler();

    Receipt replay =
        await()
            .atMost(TIMEOUT)
            .ignoreExceptions()
            .until(() -> startFuture(stack).join(), Objects::nonNull);

    assertThat(
            Mono.fromFuture(() -> startFuture(stack))
                .subscribeOn(Schedulers.parallel())
                .block(TIMEOUT))
        .isEqualTo(replay);
    assertThat(behavior.executionCount).hasValue(1);
  }

  @ParameterizedTest
  @EnumSource
  void failedFutureReleasesKeyUnlessErrorIsReplayable(WebStack stack) {
    AsyncPaymentService paymentService = stack.getApplication().getBean(AsyncPaymentService.class);
    assertThatThrownBy(() ->
            paymentService.payAsStage(
                key,
                () -> {
                  throw new IllegalArgumentException();
                }))
        .isInstanceOf(IllegalArgumentException.class);
    behavior.response =
        () -> {
          throw behavior.executionCount.get() == 1
              ? new IllegalStateException()
              : new AsyncPaymentService.DeclinedException();
        };

    assertThatThrownBy(startFuture(stack)::join).hasCauseInstanceOf(IllegalStateException.class);
    assertThatThrownBy(startFuture(stack)::join)
        .hasCauseInstanceOf(AsyncPaymentService.DeclinedException.class);
    assertThatThrownBy(startFuture(stack)::join)
        .hasCauseInstanceOf(AsyncPaymentService.DeclinedException.class);
    assertThat(behavior.executionCount).hasValue(2);
  }

  @ParameterizedTest
  @EnumSource
  void suspendingFunctionRunsOnceWithContext(WebStack stack) {
    SuspendingController bean = stack.getApplication().getBean(SuspendingController.class);
    int before = bean.getExecutionCount().get();

    List<List<PaymentResult>> results = SuspendingControllerKt.payConcurrently(bean, key);
    SuspendingControllerKt.notifyTwice(bean, key);

    assertThat(results).containsOnly(List.of(new PaymentResult(key, new UUID(0, before + 1L))));
    assertThat(bean.getExecutionCount()).hasValue(before + 2);
  }
}
