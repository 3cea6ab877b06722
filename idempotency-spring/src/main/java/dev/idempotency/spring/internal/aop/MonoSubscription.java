package dev.idempotency.spring.internal.aop;

import static java.util.Objects.requireNonNull;

import dev.idempotency.IdempotencyContext;
import dev.idempotency.internal.Invocable;
import dev.idempotency.internal.execution.AcquireResult;
import dev.idempotency.internal.execution.ClaimHandle;
import dev.idempotency.internal.execution.OperationExecutor;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spring.internal.async.BlockingExecutor;
import dev.idempotency.spring.internal.transaction.ReactorTransaction;
import dev.idempotency.spring.internal.transaction.SpringTransactionProvider;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.UnaryOperator;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;
import reactor.util.context.Context;
import reactor.util.context.ContextView;

/**
 * One subscription to an idempotent {@code Mono}: claims the key, invokes the method and emits the
 * outcome.
 *
 * <p>Cancellation does not stop a method that has started, so that its outcome is recorded. The
 * exception is a method in the subscriber's reactive transaction: cancellation rolls that
 * transaction back, and later statements would run outside it.
 */
final class MonoSubscription {

  private final OperationExecutor executor;
  private final InvocationContext call;
  private final MethodInvoker.AdviceChain chain;
  private final boolean suspending;
  private final MonoSink<Object> sink;
  private final RecordId id;
  private final @Nullable ReactorTransaction callerTransaction;
  private final CompletableFuture<Boolean> cancellation = new CompletableFuture<>();
  private final CompletableFuture<Boolean> completion = new CompletableFuture<>();

  MonoSubscription(
      OperationExecutor executor,
      InvocationContext call,
      MethodInvoker.AdviceChain chain,
      boolean suspending,
      MonoSink<Object> sink) {
    this.executor = executor;
    this.call = call;
    this.chain = chain;
    this.suspending = suspending;
    this.sink = sink;
    this.id = call.getRequest().id();
    this.callerTransaction = ReactorTransaction.find(sink.contextView());
  }

  /** Calls {@code method} on subscription, and continues with the {@code Mono} that it returns. */
  static Mono<?> defer(Invocable method) {
    return Mono.defer(() -> {
      try {
        Object returnValue = method.invoke();
        return returnValue == null ? Mono.empty() : (Mono<?>) returnValue;
      } catch (Throwable failure) {
        return Mono.error(failure);
      }
    });
  }

  /** Returns {@code context} with the thread's {@link IdempotencyContext}, or with none. */
  static Context addCurrentCall(ContextView context) {
    return IdempotencyContext.find()
        .map(current -> Context.of(context).put(IdempotencyContext.class, current))
        .orElseGet(() -> Context.of(context).delete(IdempotencyContext.class));
  }

  void start(Executor claimExecutor) {
    sink.onCancel(() -> cancellation.complete(true));
    // A recursive call with the same id must not queue behind the call that contains it.
    CompletableFuture<?> predecessor =
        callerTransaction == null || sink.contextView().hasKey(id)
            ? null
            : callerTransaction.enqueue(id, completion);
    boolean joinable = executor.findTransactionalStore().isPresent();
    Runnable task = joinable ? this::executeAndEmit : this::claimAndRun;
    if (predecessor == null || predecessor.isDone()) {
      (joinable ? BlockingExecutor.INSTANCE : claimExecutor).execute(task);
    } else {
      var _ = predecessor.whenCompleteAsync((_, _) -> task.run(), BlockingExecutor.INSTANCE);
    }
  }

  private void executeAndEmit() {
    Context context = Context.of(sink.contextView()).put(id, true);
    try {
      emit(
          new MonoExecution(
                  executor, call, chain, suspending, context, callerTransaction, cancellation)
              .execute(),
          null);
    } catch (Throwable failure) {
      emit(null, failure);
    }
  }

  private void claimAndRun() {
    try {
      Object claim =
          SpringTransactionProvider.callWithTransaction(
              callerTransaction, () -> call.acquire(executor));
      switch ((AcquireResult) requireNonNull(claim)) {
        case AcquireResult.Replayed replay -> emit(call.fromStored(replay.result()), null);
        case AcquireResult.Acquired(ClaimHandle claimHandle) when cancellation.isDone() -> {
          claimHandle.release();
          completion.complete(true);
        }
        case AcquireResult.Acquired(ClaimHandle claimHandle) -> {
          var _ =
              new AsyncInvocation(call, claimHandle)
                  .recordOnCompletion(runMethod(claimHandle))
                  .whenComplete(this::emit);
        }
      }
    } catch (Throwable failure) {
      emit(null, failure);
    }
  }

  private CompletableFuture<?> runMethod(ClaimHandle claimHandle) {
    CompletableFuture<?> outcome;
    Runnable restoreContext = claimHandle.makeCurrent();
    try {
      outcome =
          defer(() -> invokeChain(claimHandle))
              .contextWrite(addCurrentCall(sink.contextView()).put(id, true))
              .toFuture();
    } finally {
      restoreContext.run();
    }
    if (callerTransaction != null) {
      var _ = cancellation.thenRun(() -> outcome.cancel(false));
    }
    return outcome;
  }

  /**
   * Reactive transaction advice proceeds only after it has returned and been subscribed to, and
   * passes its transaction in the context. Other advice proceeds at once, with thread-bound state.
   */
  private @Nullable Object invokeChain(ClaimHandle claimHandle) throws Throwable {
    AtomicBoolean returned = new AtomicBoolean();
    Object returnValue =
        chain.proceed(inner ->
            returned.get()
                ? Mono.deferContextual(context ->
                    defer(() -> invokeInner(claimHandle, inner, ReactorTransaction.find(context))))
                : invokeInner(claimHandle, inner, callerTransaction));
    returned.set(true);
    return returnValue;
  }

  private @Nullable Object invokeInner(
      ClaimHandle claimHandle, MethodInvocation inner, @Nullable ReactorTransaction transaction)
      throws Throwable {
    UnaryOperator<@Nullable Object[]> arguments =
        suspending
            ? new IdempotencyContextElement(claimHandle::makeCurrent)::addToContinuation
            : UnaryOperator.identity();
    // Blocking calls within the method use the thread's transaction, not the reactive one.
    Invocable method =
        () ->
            SpringTransactionProvider.callWithTransaction(
                null, () -> AsyncInvocation.proceed(inner, arguments));
    return SpringTransactionProvider.callWithTransaction(
        transaction, () -> claimHandle.invoke(() -> call.invokeMethod(method)));
  }

  private void emit(@Nullable Object result, @Nullable Throwable failure) {
    completion.complete(true);
    if (failure == null) {
      sink.success(result);
    } else if (!cancellation.isDone()) {
      sink.error(failure);
    }
  }
}
