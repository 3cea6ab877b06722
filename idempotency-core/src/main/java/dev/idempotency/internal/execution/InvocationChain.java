package dev.idempotency.internal.execution;

import dev.idempotency.internal.Invocable;
import org.jspecify.annotations.Nullable;

/**
 * The advice between the guard's outer and inner interceptor, usually the transaction's. The outer
 * one waits and replays without a connection. The inner one claims in the method's transaction.
 */
@FunctionalInterface
public interface InvocationChain {

  /** Runs the advice, and calls {@code inner} where it ends. May be called again for one call. */
  @Nullable Object proceed(InnerInterceptor inner) throws Throwable;

  /** The part of the guard that runs inside the advice. */
  @FunctionalInterface
  interface InnerInterceptor {

    /** Returns the result of {@code method}, or null without invoking it if the claim has lost. */
    @Nullable Object intercept(Invocable method) throws Throwable;
  }
}
