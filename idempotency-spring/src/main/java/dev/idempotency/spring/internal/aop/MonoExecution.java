package dev.idempotency.spring.internal.aop;

import static dev.idempotency.spring.internal.transaction.SpringTransactionProvider.callWithTransaction;

import dev.idempotency.internal.execution.InvocationChain;
import dev.idempotency.internal.execution.OperationExecutor;
import dev.idempotency.spring.internal.transaction.ReactorTransaction;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;
import reactor.util.context.ContextView;

/**
 * Executes a reactive call whose store can join its transaction. The engine's synchronous protocol
 * runs on one virtual thread, which parks while the transaction begins, while the method's {@code
 * Mono} runs, and while the transaction commits.
 *
 * @param context the subscriber's context
 * @param cancellation completes when the subscriber cancels
 */
record MonoExecution(
    OperationExecutor executor,
    InvocationContext call,
    MethodInvoker.AdviceChain chain,
    boolean suspending,
    ContextView context,
    @Nullable ReactorTransaction callerTransaction,
    CompletableFuture<?> cancellation) {

  /** Returns the method's result, or the replayed one. Blocks. */
  @Nullable Object execute() throws Throwable {
    boolean[] executed = {false};
    InvocationChain rounds =
        interceptor -> {
          Round round = new Round(this, interceptor);
          Object result = round.run();
          executed[0] = round.invoked;
          return result;
        };
    Object result =
        callWithTransaction(callerTransaction, () -> executor.execute(call.getRequest(), rounds));
    return executed[0] ? result : call.fromStored(result);
  }

  /** Rethrows the failure of {@code future} unwrapped. */
  private static @Nullable Object awaitResult(CompletableFuture<?> future) throws Throwable {
    Throwable failure = future.handle((_, thrown) -> thrown).join();
    if (failure != null) {
      throw failure;
    }
    return future.join();
  }

  /** The subscription of the transaction advice to what it encloses. */
  private record InnerSubscription(
      MethodInvocation invocation,
      MonoSink<Object> sink,
      @Nullable ReactorTransaction transaction) {}

  /** One pass through the transaction advice. */
  private static final class Round {

    private final MonoExecution execution;
    private final InvocationChain.InnerInterceptor interceptor;
    private final CompletableFuture<Optional<InnerSubscription>> subscribed =
        new CompletableFuture<>();
    private final CompletableFuture<Boolean> cancelled = new CompletableFuture<>();
    private boolean invoked;
    private @Nullable Object returnValue;

    Round(MonoExecution execution, InvocationChain.InnerInterceptor interceptor) {
      this.execution = execution;
      this.interceptor = interceptor;
    }

    @Nullable Object run() throws Throwable {
      if (execution.cancellation.isDone()) {
        throw new CancellationException("The subscriber cancelled before the method began.");
      }
      CompletableFuture<?> outcome =
          MonoSubscription.defer(() -> execution.chain.proceed(this::createInnerMono))
              .contextWrite(execution.context)
              .toFuture();
      if (execution.callerTransaction != null) {
        var _ = execution.cancellation.thenRun(() -> outcome.cancel(false));
      }
      var _ = outcome.whenComplete((_, _) -> subscribed.complete(Optional.empty()));
      subscribed.join().ifPresent(this::interceptAndEmit);
      return awaitResult(outcome);
    }

    private Mono<Object> createInnerMono(MethodInvocation invocation) {
      return Mono.create(sink -> {
        sink.onCancel(() -> cancelled.complete(true));
        ReactorTransaction transaction = ReactorTransaction.find(sink.contextView());
        subscribed.complete(Optional.of(new InnerSubscription(invocation, sink, transaction)));
      });
    }

    private void interceptAndEmit(InnerSubscription inner) {
      try {
        intercept(inner);
      } catch (Throwable failure) {
        if (!execution.isDiscarded()) {
          inner.sink.error(failure);
        }
        return;
      }
      inner.sink.success(returnValue);
    }

    /** Claims the key, invokes the method and records its outcome, before the transaction ends. */
    private void intercept(InnerSubscription inner) throws Throwable {
      ReactorTransaction transaction = inner.transaction;
      CompletableFuture<Boolean> ended = new CompletableFuture<>();
      try {
        if ((transaction != null && !transaction.tryRegisterCall(ended, cancelled))
            || cancelled.isDone()) {
          throw new CancellationException("The transaction ended before the method began.");
        }
        callWithTransaction(transaction, () -> interceptor.intercept(() -> invokeMethod(inner)));
        if (invoked && transaction != null && cancelled.isDone()) {
          // A rollback to a savepoint may have come between the effect and its record.
          CancellationException failure = new CancellationException("The call was cancelled.");
          transaction.setRollbackOnly(failure);
          throw failure;
        }
      } finally {
        ended.complete(true);
      }
    }

    private @Nullable Object invokeMethod(InnerSubscription inner) throws Throwable {
      invoked = true;
      if (cancelled.isDone()) {
        throw new CancellationException("The call was cancelled during its claim.");
      }
      UnaryOperator<@Nullable Object[]> arguments =
          execution.suspending
              ? new IdempotencyContextElement(OperationExecutor.captureContext())::addToContinuation
              : UnaryOperator.identity();
      // Blocking calls within the method use the thread's transaction, not the reactive one.
      Object mono =
          execution.call.invokeMethod(() ->
              callWithTransaction(
                  null, () -> AsyncInvocation.proceed(inner.invocation, arguments)));
      returnValue = callWithTransaction(null, () -> awaitMono(mono, inner.sink.contextView()));
      return execution.call.toStored(returnValue);
    }

    private @Nullable Object awaitMono(@Nullable Object mono, ContextView context)
        throws Throwable {
      CompletableFuture<?> result =
          MonoSubscription.defer(() -> mono)
              .contextWrite(MonoSubscription.addCurrentCall(context))
              .toFuture();
      var _ = cancelled.thenRun(() -> result.cancel(false));
      return awaitResult(result);
    }
  }

  /** Whether the cancellation has reached the advice chain, which then accepts no signal. */
  private boolean isDiscarded() {
    return callerTransaction != null && cancellation.isDone();
  }
}
