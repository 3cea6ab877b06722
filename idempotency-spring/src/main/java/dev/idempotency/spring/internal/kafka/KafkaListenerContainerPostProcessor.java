package dev.idempotency.spring.internal.kafka;

import static java.util.Objects.requireNonNull;

import dev.idempotency.spring.internal.messaging.AbstractListenerContainerPostProcessor;
import dev.idempotency.spring.internal.messaging.ConnectionLossLimit;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.kafka.config.KafkaListenerEndpointRegistry;
import org.springframework.kafka.config.MethodKafkaListenerEndpoint;
import org.springframework.kafka.listener.AbstractMessageListenerContainer;
import org.springframework.kafka.listener.ContainerProperties;
import org.springframework.kafka.listener.DelegatingMessageListener;

/** Configures the containers of idempotent Kafka listeners. */
public final class KafkaListenerContainerPostProcessor
    extends AbstractListenerContainerPostProcessor {

  public KafkaListenerContainerPostProcessor() {
    super(KafkaListenerEndpointRegistry.class);
  }

  @Override
  protected boolean isIdempotentEndpoint(Object endpoint) {
    return endpoint instanceof MethodKafkaListenerEndpoint<?, ?> listener
        && hasIdempotentMethod(listener.getBean(), listener.getMethod());
  }

  @Override
  protected void configureContainer(Object createdContainer) {
    if (createdContainer instanceof AbstractMessageListenerContainer<?, ?> container) {
      decorateListener(container.getContainerProperties());
      KafkaErrorHandlers.install(container);
    }
  }

  private static void decorateListener(ContainerProperties properties) {
    ConnectionLossLimit connectionLossLimit = new ConnectionLossLimit();
    MethodInterceptor deliveryInterceptor =
        invocation ->
            invocation.getMethod().getName().equals("onMessage")
                ? new KafkaDeliveryContext(invocation, connectionLossLimit).deliver()
                : invocation.proceed();
    Object listener = requireNonNull(properties.getMessageListener());
    if (listener instanceof Advised advised) {
      advised.addAdvice(
          0, deliveryInterceptor); // A second proxy would receive the same advice again.
    } else {
      // The container looks for the adapter behind delegating listeners, to observe it.
      ProxyFactory proxy = new ProxyFactory(listener);
      proxy.addInterface(DelegatingMessageListener.class);
      proxy.addAdvice(deliveryInterceptor);
      proxy.addAdvice(
          (MethodInterceptor)
              invocation ->
                  invocation.getMethod().getName().equals("getDelegate")
                      ? listener
                      : invocation.proceed());
      properties.setMessageListener(proxy.getProxy());
    }
  }
}
