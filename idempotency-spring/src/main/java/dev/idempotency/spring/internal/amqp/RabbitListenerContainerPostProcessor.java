package dev.idempotency.spring.internal.amqp;

import static java.util.Objects.requireNonNull;

import com.rabbitmq.client.Channel;
import dev.idempotency.spring.internal.messaging.AbstractListenerContainerPostProcessor;
import dev.idempotency.spring.internal.messaging.ConnectionLossLimit;
import dev.idempotency.spring.internal.messaging.RedeliveryException;
import java.util.stream.Stream;
import org.aopalliance.aop.Advice;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.AmqpRejectAndDontRequeueException;
import org.springframework.amqp.ImmediateRequeueAmqpException;
import org.springframework.amqp.core.AcknowledgeMode;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer;
import org.springframework.amqp.rabbit.listener.MethodRabbitListenerEndpoint;
import org.springframework.amqp.rabbit.listener.RabbitListenerEndpointRegistry;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.util.ErrorHandler;

/** Configures the containers of idempotent RabbitMQ listeners. */
public final class RabbitListenerContainerPostProcessor
    extends AbstractListenerContainerPostProcessor {

  public RabbitListenerContainerPostProcessor() {
    super(RabbitListenerEndpointRegistry.class);
  }

  @Override
  protected boolean isIdempotentEndpoint(Object endpoint) {
    return endpoint instanceof MethodRabbitListenerEndpoint listener
        && hasIdempotentMethod(requireNonNull(listener.getBean()), listener.getMethod());
  }

  @Override
  protected void configureContainer(Object createdContainer) {
    if (createdContainer instanceof AbstractMessageListenerContainer container) {
      DeliveryInterceptor interceptor = new DeliveryInterceptor(container);
      Advice[] applicationAdvice = readField(container, "adviceChain", Advice[].class);
      container.setAdviceChain(
          Stream.concat(Stream.of(interceptor), Stream.of(applicationAdvice))
              .toArray(Advice[]::new));
      interceptor.decorateErrorHandler();
    }
  }

  /** Reads a setting that has a public setter and no public getter. */
  private static <T> T readField(Object container, String name, Class<T> type) {
    return type.cast(requireNonNull(new DirectFieldAccessor(container).getPropertyValue(name)));
  }

  /** Encloses the application's advice chain, and decorates its error handler. */
  private static final class DeliveryInterceptor implements MethodInterceptor {

    private static final ThreadLocal<@Nullable RabbitDeliveryContext> FAILED_DELIVERY =
        new ThreadLocal<>();

    private final AbstractMessageListenerContainer container;
    private final boolean requeuesByDefault;
    private final ConnectionLossLimit connectionLossLimit = new ConnectionLossLimit();

    DeliveryInterceptor(AbstractMessageListenerContainer container) {
      this.container = container;
      this.requeuesByDefault = readField(container, "defaultRequeueRejected", Boolean.class);
    }

    /** Has no effect unless the application has set a handler since the last call. */
    synchronized void decorateErrorHandler() {
      ErrorHandler handler = readField(container, "errorHandler", ErrorHandler.class);
      if (!(handler instanceof DeliveryErrorHandler)) {
        container.setErrorHandler(new DeliveryErrorHandler(this, handler));
      }
    }

    @Override
    public @Nullable Object invoke(MethodInvocation invocation) throws Throwable {
      try {
        return deliver(invocation);
      } catch (Throwable failure) {
        decorateErrorHandler(); // The container calls its current handler next.
        throw failure;
      }
    }

    private @Nullable Object deliver(MethodInvocation invocation) throws Throwable {
      FAILED_DELIVERY.remove(); // A container that is stopping skips its error handler.
      AcknowledgeMode mode = container.getAcknowledgeMode();
      Channel channel = (Channel) requireNonNull(invocation.getArguments()[0]);
      Object data = requireNonNull(invocation.getArguments()[1]);
      while (true) {
        RabbitDeliveryContext delivery =
            new RabbitDeliveryContext(channel, data, mode.isManual(), connectionLossLimit);
        try {
          delivery.invokeInContext(
              ((ProxyMethodInvocation) invocation)
                      .invocableClone(delivery.createDeferringChannel(), data)
                  ::proceed);
        } catch (Throwable failure) {
          if (delivery.getRedelivery() == null) {
            FAILED_DELIVERY.set(delivery);
            throw failure;
          }
        }
        RedeliveryException redelivery = delivery.getRedelivery();
        if (redelivery != null) {
          RedeliveryException.sleepBeforeRedelivery();
        }
        if (redelivery == null || mode.isManual()) {
          delivery.endDelivery(requeuesByDefault);
          return null;
        }
        // In AcknowledgeMode.NONE the broker has discarded the message, so this loop retries it.
        if (!mode.isAutoAck() || !container.isRunning() || Thread.currentThread().isInterrupted()) {
          throw createRequeueException(redelivery);
        }
      }
    }

    /** The container restarts its consumer after an exception of any other type. */
    @SuppressWarnings({"deprecation", "removal"}) // Its successor is missing from Spring AMQP 3.
    private static RuntimeException createRequeueException(RedeliveryException redelivery) {
      return new org.springframework.amqp.rabbit.support.ListenerExecutionFailedException(
          "The message was not processed",
          new ImmediateRequeueAmqpException(redelivery),
          new Message[0]);
    }

    private void handleError(ErrorHandler handler, Throwable failure) {
      RabbitDeliveryContext delivery = FAILED_DELIVERY.get();
      FAILED_DELIVERY.remove();
      if (delivery == null
          && RedeliveryException.streamCauses(failure)
              .anyMatch(RedeliveryException.class::isInstance)
          && !container.getAcknowledgeMode().isAutoAck()) {
        return;
      }
      Throwable finalFailure = failure;
      try {
        handler.handleError(failure);
      } catch (RuntimeException e) {
        finalFailure = e;
        throw e;
      } finally {
        if (delivery != null) {
          delivery.endFailedDelivery(
              finalFailure instanceof AmqpRejectAndDontRequeueException fatal
                  && fatal.isRejectManual(),
              shouldRequeue(finalFailure));
        }
      }
    }

    @SuppressWarnings({"deprecation", "removal"}) // Its successor is missing from Spring AMQP 3.
    private boolean shouldRequeue(Throwable failure) {
      return org.springframework.amqp.rabbit.listener.support.ContainerUtils.shouldRequeue(
          requeuesByDefault,
          failure,
          LogFactory.getLog(RabbitListenerContainerPostProcessor.class));
    }
  }

  private record DeliveryErrorHandler(DeliveryInterceptor interceptor, ErrorHandler delegate)
      implements ErrorHandler {

    @Override
    public void handleError(Throwable failure) {
      interceptor.handleError(delegate, failure);
    }
  }
}
