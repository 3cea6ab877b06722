package dev.idempotency.spring.internal.kafka;

import dev.idempotency.spring.internal.messaging.DeliveryFailureKind;
import dev.idempotency.spring.internal.messaging.InterfaceProxies;
import dev.idempotency.spring.internal.messaging.RedeliveryException;
import java.util.Arrays;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.support.AopUtils;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.kafka.event.ConsumerStartingEvent;
import org.springframework.kafka.listener.AbstractMessageListenerContainer;
import org.springframework.kafka.listener.CommonErrorHandler;
import org.springframework.kafka.listener.ContainerProperties;
import org.springframework.kafka.listener.DefaultAfterRollbackProcessor;
import org.springframework.kafka.listener.DefaultErrorHandler;
import org.springframework.util.backoff.BackOff;
import org.springframework.util.backoff.FixedBackOff;

/** Decorates the error handlers of a container, so that a redelivery bypasses them. */
final class KafkaErrorHandlers {

  private static final BackOff UNLIMITED_BACK_OFF =
      new FixedBackOff(RedeliveryException.DELAY.toMillis(), FixedBackOff.UNLIMITED_ATTEMPTS);

  private KafkaErrorHandlers() {}

  /**
   * Decorates the current handlers of {@code container}, and those that the application sets later.
   *
   * <p>A consumer keeps the handlers with which it was created, and a container has no callback
   * before that. A consumer with other handlers is therefore replaced before its first poll.
   */
  static void install(AbstractMessageListenerContainer<?, ?> container) {
    decorateHandlers(container);
    ApplicationEventPublisher publisher = container.getApplicationEventPublisher();
    container.setApplicationEventPublisher(event -> {
      if (event instanceof ConsumerStartingEvent starting
          && starting.getSource() instanceof AbstractMessageListenerContainer<?, ?> source
          && !hasDecoratedHandlers(source)) {
        decorateHandlers(container);
        // The callback runs on a consumer thread, whose executor may have no second thread.
        container.stop(() -> Thread.startVirtualThread(container::start));
      }
      if (publisher != null) {
        publisher.publishEvent(event);
      }
    });
  }

  private static <K, V> void decorateHandlers(AbstractMessageListenerContainer<K, V> container) {
    CommonErrorHandler handler = findErrorHandler(container);
    if (handler != null && !isDecorated(handler)) {
      container.setCommonErrorHandler(
          InterfaceProxies.createProxy(
              handler, new RedeliveryInterceptor(new DefaultErrorHandler(UNLIMITED_BACK_OFF))));
    }
    if (!isDecorated(container.getAfterRollbackProcessor())) {
      container.setAfterRollbackProcessor(
          InterfaceProxies.createProxy(
              container.getAfterRollbackProcessor(),
              new RedeliveryInterceptor(new DefaultAfterRollbackProcessor<>(UNLIMITED_BACK_OFF))));
    }
  }

  /** Returns the handler that a consumer of {@code container} would use. */
  @SuppressWarnings("removal") // A container still uses a plain transaction manager.
  private static @Nullable CommonErrorHandler findErrorHandler(
      AbstractMessageListenerContainer<?, ?> container) {
    ContainerProperties properties = container.getContainerProperties();
    CommonErrorHandler handler = container.getCommonErrorHandler();
    return handler == null
            && properties.getKafkaAwareTransactionManager() == null
            && properties.getTransactionManager() == null
        ? new DefaultErrorHandler()
        : handler;
  }

  private static boolean hasDecoratedHandlers(AbstractMessageListenerContainer<?, ?> container) {
    CommonErrorHandler handler = findErrorHandler(container);
    return (handler == null || isDecorated(handler))
        && isDecorated(container.getAfterRollbackProcessor());
  }

  private static boolean isDecorated(Object handler) {
    return handler instanceof Advised proxy
        && Arrays.stream(proxy.getAdvisors())
            .anyMatch(advisor -> advisor.getAdvice() instanceof RedeliveryInterceptor);
  }

  /**
   * Routes redeliveries from the application's error handler to one of the same type with unlimited
   * retries.
   */
  private record RedeliveryInterceptor(Object unlimitedRetryHandler) implements MethodInterceptor {

    @Override
    public @Nullable Object invoke(MethodInvocation invocation) throws Throwable {
      Object[] arguments = invocation.getArguments().clone();
      if (Arrays.stream(arguments)
          .noneMatch(argument ->
              argument instanceof Exception e && DeliveryFailureKind.requiresRedelivery(e))) {
        try {
          Object[] decoratedArguments =
              Arrays.stream(arguments).map(RedeliveryInterceptor::decorateRetryCallback).toArray();
          return ((ProxyMethodInvocation) invocation).invocableClone(decoratedArguments).proceed();
        } catch (AbortRetryError abort) {
          arguments[0] = abort.getCause();
        }
      }
      return AopUtils.invokeJoinpointUsingReflection(
          unlimitedRetryHandler, invocation.getMethod(), arguments);
    }

    /**
     * An error handler retries a failed batch itself, and such a retry may require a redelivery.
     */
    private static @Nullable Object decorateRetryCallback(@Nullable Object argument) {
      if (!(argument instanceof Runnable listener)) {
        return argument;
      }
      return (Runnable)
          () -> {
            try {
              listener.run();
            } catch (RuntimeException e) {
              if (DeliveryFailureKind.requiresRedelivery(e)) {
                throw new AbortRetryError(e);
              }
              throw e;
            }
          };
    }
  }

  /**
   * Exits the error handler's retry loop, which would count an {@code Exception} as a failed
   * attempt.
   */
  private static final class AbortRetryError extends Error {

    AbortRetryError(RuntimeException cause) {
      super(null, cause, false, false);
    }
  }
}
