package dev.idempotency.spring.internal.jms;

import dev.idempotency.spring.internal.messaging.ConnectionLossLimit;
import dev.idempotency.spring.internal.messaging.InterfaceProxies;
import dev.idempotency.spring.internal.messaging.RedeliveryException;
import dev.idempotency.spring.internal.messaging.RetryingDeliveryContext;
import jakarta.jms.BytesMessage;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.Session;
import jakarta.jms.StreamMessage;
import java.lang.reflect.UndeclaredThrowableException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.jms.listener.AbstractMessageListenerContainer;
import org.springframework.jms.listener.SessionAwareMessageListener;
import org.springframework.jms.support.JmsUtils;

/**
 * The delivery of one JMS message. The container acknowledges or commits if {@link #deliver}
 * returns, and recovers or rolls back the session if it throws.
 */
final class JmsDeliveryContext extends RetryingDeliveryContext {

  /**
   * What the deliveries of one container share.
   *
   * @param autoAcknowledge whether the application configured an automatic acknowledge mode
   */
  record ContainerState(
      AbstractMessageListenerContainer container,
      boolean autoAcknowledge,
      boolean hasTransactionManager,
      ConnectionLossLimit connectionLossLimit) {}

  private enum AckState {
    /** The listener has not run, or has failed. */
    UNPROCESSED,
    /** The listener decides. */
    PENDING,
    ACKNOWLEDGED,
    REJECTED,
    /** The delivery has ended, so the listener's calls are no longer deferred. */
    ENDED
  }

  private final ContainerState state;
  private final Message message;
  private final Session session;
  private final boolean transacted;
  private AckState ackState = AckState.UNPROCESSED;
  private boolean listenerInvoked;

  JmsDeliveryContext(ContainerState state, Message message, Session session) throws JMSException {
    super(state.connectionLossLimit());
    this.state = state;
    this.message = message;
    this.session = session;
    this.transacted = session.getTransacted();
  }

  void deliver(SessionAwareMessageListener<Message> adapter) throws JMSException {
    AckState finalState;
    try {
      invokeAdapter(adapter);
    } catch (RuntimeException failure) {
      // An automatic mode does not redeliver a message after its error handler.
      if (state.autoAcknowledge()
          && !transacted
          && redelivery == null
          && !Thread.currentThread().isInterrupted()) {
        message.acknowledge();
      }
      throw failure;
    } finally {
      finalState = endDelivery();
    }
    if (finalState == AckState.REJECTED) {
      throw new RedeliveryException(null);
    }
    if (finalState == AckState.ACKNOWLEDGED
        && !transacted
        && !state.container().isAcknowledgeAfterListener()) {
      message.acknowledge();
    }
  }

  private void invokeAdapter(SessionAwareMessageListener<Message> adapter) throws JMSException {
    try {
      invokeWithRetries(() -> {
        adapter.onMessage(message, session);
        return null;
      });
    } catch (JMSException | RuntimeException | Error e) {
      throw e;
    } catch (Throwable e) {
      throw new UndeclaredThrowableException(e);
    }
  }

  private synchronized AckState endDelivery() {
    AckState finalState = ackState;
    ackState = AckState.ENDED;
    return finalState;
  }

  /**
   * Only a rollback discards what the listener has sent in a transacted session, or ends the
   * container's transaction.
   */
  @Override
  protected boolean prepareRetry() throws JMSException {
    if (!state.container().isRunning()
        || state.hasTransactionManager()
        || (transacted && listenerInvoked)) {
      return false;
    }
    if (message instanceof BytesMessage bytes) {
      bytes.reset();
    } else if (message instanceof StreamMessage stream) {
      stream.reset();
    }
    return true;
  }

  @Override
  @SuppressWarnings("ReferenceEquality") // Only the delivered objects acknowledge this message.
  protected void decorateArguments(MethodInvocation invocation) {
    @Nullable Object[] arguments = invocation.getArguments();
    for (int i = 0; i < arguments.length; i++) {
      if (arguments[i] == session) {
        arguments[i] = InterfaceProxies.createProxy(session, this::interceptCall);
      } else if (arguments[i] == message && !transacted) {
        arguments[i] = createMessageProxy(invocation.getMethod().getParameterTypes()[i]);
      }
    }
  }

  private Object createMessageProxy(Class<?> parameterType) {
    ProxyFactory factory = new ProxyFactory(message);
    // A parameter may have the provider's message class as its type.
    factory.setProxyTargetClass(!parameterType.isInterface() && parameterType != Object.class);
    factory.addAdvice((MethodInterceptor) this::interceptCall);
    return factory.getProxy();
  }

  private @Nullable Object interceptCall(MethodInvocation invocation) throws Throwable {
    boolean deferred =
        switch (invocation.getMethod().getName()) {
          case "acknowledge" -> deferAck(AckState.ACKNOWLEDGED);
          case "recover" -> !transacted && deferAck(AckState.REJECTED);
          case "commit" -> transacted && deferAck(AckState.ACKNOWLEDGED);
          case "rollback" -> transacted && deferAck(AckState.REJECTED);
          default -> false;
        };
    return deferred ? null : invocation.proceed();
  }

  /** The listener's first call decides, as it would without the deferral. */
  private synchronized boolean deferAck(AckState requestedState) {
    if (ackState == AckState.PENDING) {
      ackState = requestedState;
      rejectedIndexes.set(0, deliveredIndexes.size(), requestedState == AckState.REJECTED);
    }
    return ackState != AckState.ENDED;
  }

  @Override
  protected synchronized void beforeListener() {
    listenerInvoked = true;
    ackState = AckState.PENDING;
  }

  @Override
  protected synchronized void discardAcknowledgments() {
    if (ackState != AckState.REJECTED) {
      ackState = AckState.UNPROCESSED;
    }
  }

  /** A duplicate is acknowledged on behalf of the listener. */
  @Override
  protected synchronized void onResult(int itemIndex) {
    if (deliveredIndexes.isEmpty()) {
      ackState = AckState.ACKNOWLEDGED;
    }
  }

  /** A JMS property name has no hyphens, so {@code tenant_id} matches {@code Tenant-Id}. */
  @Override
  protected List<String> getHeaders(String name) {
    try {
      Enumeration<?> properties = message.getPropertyNames();
      String normalizedName = normalizeName(name);
      List<String> values = new ArrayList<>();
      for (Object property : Collections.list(properties)) {
        if (normalizeName((String) property).equals(normalizedName)) {
          values.add(message.getStringProperty((String) property));
        }
      }
      return values.stream().filter(Objects::nonNull).sorted().toList();
    } catch (JMSException e) {
      throw JmsUtils.convertJmsAccessException(e);
    }
  }

  private static String normalizeName(String name) {
    return name.replace("_HYPHEN_", "").replace("-", "").replace("_", "").toLowerCase(Locale.ROOT);
  }

  /** A producer may disable message ids. Such messages share one count. */
  @Override
  protected List<?> getMessageIds() {
    try {
      return List.of(String.valueOf(message.getJMSMessageID()));
    } catch (JMSException e) {
      throw JmsUtils.convertJmsAccessException(e);
    }
  }
}
