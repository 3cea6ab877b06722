package dev.idempotency.spring.internal.web.servlet;

import dev.idempotency.IdempotencyContext;
import dev.idempotency.spring.internal.web.PathInvocation;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import org.springframework.web.context.request.NativeWebRequest;
import org.springframework.web.context.request.async.CallableProcessingInterceptor;

/** Binds the request's {@link IdempotencyContext} to the thread of a handler's {@code Callable}. */
final class ContextPropagatingCallableInterceptor implements CallableProcessingInterceptor {

  private final PathInvocation invocation;
  private Runnable restore = () -> {};

  ContextPropagatingCallableInterceptor(PathInvocation invocation) {
    this.invocation = invocation;
  }

  @Override
  public <T> void preProcess(NativeWebRequest request, Callable<T> task) {
    if (invocation.hasClaim()) {
      restore = invocation.makeCurrent();
    }
  }

  @Override
  public <T> void postProcess(NativeWebRequest request, Callable<T> task, @Nullable Object result) {
    restore.run();
  }
}
