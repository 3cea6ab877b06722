package dev.idempotency.spring.internal.aop;

import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;

/**
 * Executes the calls of one annotated method through the engine. See {@link MethodInvokerFactory}.
 */
public interface MethodInvoker {

  @Nullable Object invoke(MethodInvocation invocation, AdviceChain chain) throws Throwable;

  /**
   * The advice between the outer and the inner interceptor, such as transaction advice. May be
   * invoked repeatedly.
   */
  @FunctionalInterface
  interface AdviceChain {

    @Nullable Object proceed(InnerAdvice inner) throws Throwable;
  }

  /** The action of the inner interceptor. Its invocation proceeds to the target method. */
  @FunctionalInterface
  interface InnerAdvice {

    @Nullable Object intercept(MethodInvocation invocation) throws Throwable;
  }
}
