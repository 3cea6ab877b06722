package dev.idempotency.spring.internal.aop;

import dev.idempotency.internal.execution.ClaimHandle;
import dev.idempotency.spring.internal.async.BlockingExecutor;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.function.UnaryOperator;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;

/** A call that keeps its claim until the method's asynchronous result completes. */
public record AsyncInvocation(InvocationContext context, ClaimHandle claimHandle) {

  /** Invokes the method, and returns its future, publisher or other asynchronous result. */
  public @Nullable Object invokeMethod(MethodInvoker.AdviceChain chain) throws Throwable {
    try {
      return chain.proceed(inner ->
          claimHandle.invoke(
              () -> context.invokeMethod(() -> proceed(inner, UnaryOperator.identity()))));
    } catch (Throwable failure) {
      claimHandle.onError(failure);
      throw failure;
    }
  }

  /** Proceeds on a copy of the invocation, since a Mono may be subscribed to again. */
  static @Nullable Object proceed(
      MethodInvocation invocation, UnaryOperator<@Nullable Object[]> arguments) throws Throwable {
    return ((ProxyMethodInvocation) invocation)
        .invocableClone(arguments.apply(invocation.getArguments()))
        .proceed();
  }

  /**
   * Records {@code failure} if it is not null, and otherwise {@code result}. Blocks on the store.
   */
  public void recordOutcome(@Nullable Object result, @Nullable Throwable failure) {
    if (failure != null) {
      claimHandle.onError(
          failure instanceof CompletionException && failure.getCause() != null
              ? failure.getCause()
              : failure);
      return;
    }
    try {
      claimHandle.onResult(context.toStored(result));
    } finally {
      claimHandle.completeWithoutResult(); // No effect unless toStored threw.
    }
  }

  /**
   * Returns a future that completes after the outcome of {@code stage} is recorded. Cancelling it
   * affects neither the stage nor the record.
   */
  CompletableFuture<@Nullable Object> recordOnCompletion(CompletionStage<?> stage) {
    CompletableFuture<@Nullable Object> recorded = new CompletableFuture<>();
    var _ =
        stage.whenCompleteAsync(
            (result, failure) -> {
              try {
                recordOutcome(result, failure);
              } finally {
                if (failure == null) {
                  recorded.complete(result);
                } else {
                  recorded.completeExceptionally(failure);
                }
              }
            },
            selectCompletionExecutor());
    return recorded;
  }

  /**
   * Offloads the completion from every thread except the calling one. Another thread may be an I/O
   * thread of the store's client, and would deadlock.
   */
  private static Executor selectCompletionExecutor() {
    Thread callingThread = Thread.currentThread();
    return task ->
        (Thread.currentThread().equals(callingThread)
                ? BlockingExecutor.offloadIfNonBlocking()
                : BlockingExecutor.INSTANCE)
            .execute(task);
  }
}
