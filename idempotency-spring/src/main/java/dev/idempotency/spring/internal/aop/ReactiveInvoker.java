package dev.idempotency.spring.internal.aop;

import dev.idempotency.IdempotencyContext;
import dev.idempotency.internal.execution.OperationExecutor;
import dev.idempotency.internal.request.CallIdentity;
import dev.idempotency.spring.internal.async.BlockingExecutor;
import dev.idempotency.spring.internal.identity.ClientIdentifier.ReactiveClients;
import dev.idempotency.spring.internal.identity.InboundRequest;
import dev.idempotency.spring.internal.identity.ReactiveIdentityResolver;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/**
 * Invokes a method that returns a {@code Mono}, or a suspending function, which Spring AOP adapts
 * to a {@code Mono}. Each subscription is a separate call.
 */
record ReactiveInvoker(
    OperationExecutor executor,
    InvocationContext.Factory contextFactory,
    boolean identifiesClient,
    ReactiveIdentityResolver identityResolver,
    boolean suspending)
    implements MethodInvoker {

  @Override
  public Mono<?> invoke(MethodInvocation invocation, AdviceChain chain) {
    InboundRequest threadRequest = InboundRequest.getCurrent();
    Mono<CallIdentity> identity =
        identityResolver.resolveIdentity(executor.getRequestFactory().isShared());
    return Mono.deferContextual(context -> {
      InboundRequest inboundRequest = context.getOrDefault(InboundRequest.class, threadRequest);
      return identity.flatMap(resolvedIdentity -> {
        Supplier<@Nullable InvocationContext> contextSupplier =
            () ->
                contextFactory.createContext(
                    invocation.getArguments(), resolvedIdentity, inboundRequest);
        InvocationContext invocationContext =
            identifiesClient
                ? ReactiveClients.callWithContext(context, contextSupplier)
                : contextSupplier.get();
        // Blocking a single-threaded dispatcher would prevent the original call from resuming.
        Executor claimExecutor =
            suspending && threadRequest == null
                ? BlockingExecutor.INSTANCE
                : BlockingExecutor.offloadIfNonBlocking();
        return invocationContext == null
            ? MonoSubscription.defer(() -> chain.proceed(this::invokeWithoutKey))
                .contextWrite(outer -> outer.delete(IdempotencyContext.class))
            : Mono.<Object>create(sink ->
                new MonoSubscription(executor, invocationContext, chain, suspending, sink)
                    .start(claimExecutor));
      });
    });
  }

  private @Nullable Object invokeWithoutKey(MethodInvocation inner) throws Throwable {
    return executor.executeUnguarded(
        () -> AsyncInvocation.proceed(inner, UnaryOperator.identity()));
  }
}
