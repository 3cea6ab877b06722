package dev.idempotency.spring.internal.aop;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.Mode;
import dev.idempotency.OperationOptions;
import dev.idempotency.internal.execution.OperationExecutor;
import dev.idempotency.internal.request.IdempotentRequest;
import dev.idempotency.spring.internal.aop.ReturnTypeResolver.ReturnKind;
import dev.idempotency.spring.internal.identity.ReactiveIdentityResolver;
import dev.idempotency.spring.internal.transaction.SpringTransactionProvider;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.core.io.support.SpringFactoriesLoader;
import org.springframework.util.ClassUtils;

/** Selects the invoker by return type. Supports every method, so it is consulted last. */
public final class DefaultInvokerFactory implements MethodInvokerFactory {

  /** Returns the registered factories that support the method, followed by the default one. */
  static List<MethodInvokerFactory> findFactories(IdempotentMethodMetadata metadata) {
    List<MethodInvokerFactory> registered =
        SpringFactoriesLoader.loadFactories(
            MethodInvokerFactory.class, MethodInvokerFactory.class.getClassLoader());
    return Stream.concat(registered.stream(), Stream.of(new DefaultInvokerFactory()))
        .filter(factory -> factory.supports(metadata))
        .toList();
  }

  @Override
  public boolean supports(IdempotentMethodMetadata metadata) {
    return true;
  }

  @Override
  public void configureOptions(
      OperationOptions options, IdempotentMethodMetadata metadata, BeanFactory beanFactory) {
    ReturnKind kind = ReturnTypeResolver.resolveKind(metadata);
    if (kind == ReturnKind.FUTURE) {
      configureLeasedMode(options, metadata);
    }
    if (kind == ReturnKind.SUSPENDING
        && !ClassUtils.isPresent(
            "kotlinx.coroutines.reactor.MonoKt", metadata.type().getClassLoader())) {
      throw new IdempotencyConfigurationException(
          "It is a suspending function, and Spring AOP requires kotlinx-coroutines-reactor to advise it.",
          "Add kotlinx-coroutines-reactor.");
    }
  }

  /**
   * Sets the mode of an asynchronous method, or throws if its annotation requires a transaction.
   */
  public static void configureLeasedMode(
      OperationOptions options, IdempotentMethodMetadata metadata) {
    if (metadata.annotation().mode() == Mode.TRANSACTIONAL) {
      throw new IdempotencyConfigurationException(
          "Its mode is TRANSACTIONAL, but its asynchronous result completes after its transaction has ended.",
          "Return the value synchronously, or use another mode.");
    }
    options.mode(Mode.LEASED);
  }

  @Override
  public MethodInvoker createInvoker(
      IdempotentMethodMetadata metadata,
      MethodRequestFactory requestFactory,
      SpringTransactionProvider transactions,
      BeanFactory beanFactory) {
    OperationExecutor executor = requestFactory.executor();
    if (metadata.batch()) {
      return new BatchInvoker(executor, requestFactory, metadata.getListParameterIndex());
    }
    ReturnKind kind = ReturnTypeResolver.resolveKind(metadata);
    boolean marksReplays = ReturnTypeResolver.returnsIdempotentResult(metadata);
    if (kind == ReturnKind.SYNCHRONOUS) {
      return new SyncInvoker(executor, requestFactory, marksReplays);
    }
    return createAsyncInvoker(
        kind,
        executor,
        (arguments, identity, inboundRequest) -> {
          IdempotentRequest request =
              requestFactory.createRequest(
                  arguments,
                  identity != null || inboundRequest == null
                      ? identity
                      : inboundRequest.getIdentity(),
                  requestFactory.createContent(arguments));
          if (request == null) {
            return null;
          }
          IdempotentRequest withIds = requestFactory.addGeneratedIds(request, arguments);
          return marksReplays ? new IdempotentResultAdapter(withIds) : () -> withIds;
        },
        beanFactory);
  }

  /** Creates the invoker for a future, a {@code Mono} or a suspending function. */
  public static MethodInvoker createAsyncInvoker(
      ReturnKind kind,
      OperationExecutor executor,
      InvocationContext.Factory contextFactory,
      BeanFactory beanFactory) {
    return kind == ReturnKind.FUTURE
        ? new FutureInvoker(executor, contextFactory)
        : new ReactiveInvoker(
            executor,
            IdentityBindingContext.decorate(contextFactory),
            contextFactory.identifiesClient(),
            new ReactiveIdentityResolver(beanFactory),
            kind == ReturnKind.SUSPENDING);
  }
}
