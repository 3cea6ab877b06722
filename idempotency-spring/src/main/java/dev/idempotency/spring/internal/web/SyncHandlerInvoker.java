package dev.idempotency.spring.internal.web;

import dev.idempotency.ResultUnavailableException;
import dev.idempotency.internal.execution.OperationExecutor;
import dev.idempotency.spring.internal.aop.MethodInvoker;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.core.io.Resource;

/** Invokes an annotated handler that completes synchronously. */
record SyncHandlerInvoker(
    OperationExecutor executor, HandlerInvocationContextFactory contextFactory)
    implements MethodInvoker {

  @Override
  public @Nullable Object invoke(MethodInvocation invocation, AdviceChain chain) throws Throwable {
    HandlerInvocationContext context =
        contextFactory.createContext(
            invocation.getArguments(), null, HttpExchangeAdapter.findCurrent());
    if (context == null) {
      return chain.proceed(inner -> executor.executeUnguarded(inner::proceed));
    }
    // Intermediate advice receives the handler's return value, and the engine its stored form.
    boolean[] executed = {false};
    Object result =
        executor.execute(
            context.getRequest(),
            interceptor -> {
              executed[0] = false;
              return chain.proceed(inner -> {
                executed[0] =
                    interceptor.intercept(
                            () -> context.toStored(context.invokeMethod(inner::proceed)))
                        != null;
                return executed[0] ? context.getReturnValue() : null;
              });
            });
    if (executed[0]) {
      return result;
    }
    Class<?> returnType = invocation.getMethod().getReturnType();
    if (result instanceof StoredHandlerResult<?> stored
        && stored.resource() != null
        && stored.toReturnValue() instanceof Resource snapshot
        && !returnType.isInstance(snapshot)) {
      throw new ResultUnavailableException(
          "%s returns %s, which cannot hold stored content. Declare Resource or ResponseEntity as its return type."
              .formatted(invocation.getMethod(), returnType.getName()));
    }
    return context.fromStored(result);
  }
}
