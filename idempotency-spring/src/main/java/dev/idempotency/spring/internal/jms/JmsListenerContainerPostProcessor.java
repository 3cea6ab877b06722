package dev.idempotency.spring.internal.jms;

import static java.util.Objects.requireNonNull;

import dev.idempotency.spring.internal.messaging.AbstractListenerContainerPostProcessor;
import dev.idempotency.spring.internal.messaging.ConnectionLossLimit;
import dev.idempotency.spring.internal.messaging.RedeliveryException;
import jakarta.jms.Message;
import jakarta.jms.Session;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.jms.config.JmsListenerEndpointRegistry;
import org.springframework.jms.config.MethodJmsListenerEndpoint;
import org.springframework.jms.listener.AbstractMessageListenerContainer;
import org.springframework.jms.listener.AbstractPollingMessageListenerContainer;
import org.springframework.jms.listener.SessionAwareMessageListener;
import org.springframework.jms.listener.adapter.AbstractAdaptableMessageListener;
import org.springframework.transaction.support.ResourceTransactionManager;
import org.springframework.util.ErrorHandler;

/** Configures the containers of idempotent JMS listeners. */
public final class JmsListenerContainerPostProcessor
    extends AbstractListenerContainerPostProcessor {

  public JmsListenerContainerPostProcessor() {
    super(JmsListenerEndpointRegistry.class);
  }

  @Override
  protected boolean isIdempotentEndpoint(Object endpoint) {
    return endpoint instanceof MethodJmsListenerEndpoint listener
        && hasIdempotentMethod(requireNonNull(listener.getBean()), listener.getMethod());
  }

  @Override
  protected void configureContainer(Object createdContainer) {
    if (createdContainer instanceof AbstractMessageListenerContainer container
        && container.getMessageListener() instanceof AbstractAdaptableMessageListener adapter) {
      Object transactionManager = getTransactionManager(container);
      JmsDeliveryContext.ContainerState state =
          new JmsDeliveryContext.ContainerState(
              container,
              !isJta(transactionManager) && replaceAutoAcknowledge(container),
              transactionManager != null,
              new ConnectionLossLimit());
      container.setMessageListener(
          (SessionAwareMessageListener<Message>)
              (message, session) -> {
                try {
                  new JmsDeliveryContext(state, message, session).deliver(adapter);
                } catch (RedeliveryException e) {
                  decorateErrorHandler(container); // The container calls its current handler next.
                  throw e;
                }
              });
    }
  }

  /**
   * Switches an automatic mode to client acknowledgment, and returns whether it did. In those modes
   * a message is acknowledged on receipt, so stopping the container in an outage would lose it.
   */
  private static boolean replaceAutoAcknowledge(AbstractMessageListenerContainer container) {
    int mode = container.getSessionAcknowledgeMode();
    if (container.isSessionTransacted()
        || (mode != Session.AUTO_ACKNOWLEDGE && mode != Session.DUPS_OK_ACKNOWLEDGE)) {
      return false;
    }
    container.setSessionAcknowledgeMode(Session.CLIENT_ACKNOWLEDGE);
    container.setAcknowledgeAfterListener(true);
    return true;
  }

  /** The setting has a public setter and no public getter. */
  private static @Nullable Object getTransactionManager(
      AbstractMessageListenerContainer container) {
    return container instanceof AbstractPollingMessageListenerContainer
        ? new DirectFieldAccessor(container).getPropertyValue("transactionManager")
        : null;
  }

  /** A JTA transaction acknowledges its messages, regardless of the session's mode. */
  private static boolean isJta(@Nullable Object transactionManager) {
    return transactionManager != null
        && !(transactionManager instanceof ResourceTransactionManager);
  }

  private static void decorateErrorHandler(AbstractMessageListenerContainer container) {
    ErrorHandler handler = container.getErrorHandler();
    if (handler != null && !(handler instanceof RedeliveryFilter)) {
      container.setErrorHandler(new RedeliveryFilter(handler));
    }
  }

  private record RedeliveryFilter(ErrorHandler delegate) implements ErrorHandler {

    @Override
    public void handleError(Throwable failure) {
      if (!(failure instanceof RedeliveryException)) {
        delegate.handleError(failure);
      }
    }
  }
}
