package dev.idempotency.spring.internal.messaging;

import dev.idempotency.internal.Invocable;
import java.util.List;
import java.util.function.Function;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;

/**
 * The delivery of one message by a broker that counts each redelivery toward a dead-letter limit,
 * or does not redeliver at all. The consumer redelivers from memory for as long as it can, and the
 * message stays unacknowledged meanwhile.
 */
public abstract class RetryingDeliveryContext extends DeliveryContext {

  protected RetryingDeliveryContext(ConnectionLossLimit connectionLossLimit) {
    super(connectionLossLimit);
  }

  /**
   * Invokes {@code listenerChain} until it requires no redelivery, and returns its result.
   *
   * @throws RedeliveryException if the broker must redeliver the message
   */
  protected final @Nullable Object invokeWithRetries(Invocable listenerChain) throws Throwable {
    while (true) {
      try {
        Object result = invokeInContext(listenerChain);
        if (redelivery == null) {
          return result;
        }
      } catch (Throwable failure) {
        onOuterFailure(failure);
        if (redelivery == null) {
          throw failure;
        }
      }
      RedeliveryException.sleepBeforeRedelivery();
      if (Thread.currentThread().isInterrupted() || !prepareRetry()) {
        throw redelivery;
      }
      redelivery = null;
    }
  }

  /** The outermost advice of a listener whose container does not propagate its exceptions. */
  public static @Nullable Object reportFailure(MethodInvocation invocation) throws Throwable {
    try {
      return invocation.proceed();
    } catch (Throwable failure) {
      if (getCurrent() instanceof RetryingDeliveryContext delivery) {
        delivery.onOuterFailure(failure);
      }
      throw failure;
    }
  }

  /** Prepares the message for a redelivery from memory. Returns false if that is impossible. */
  protected abstract boolean prepareRetry() throws Exception;

  /** Returns the values of the message's header {@code name}, ignoring case. */
  protected abstract List<String> getHeaders(String name);

  @Override
  protected final List<Function<String, List<String>>> getMessageHeaders() {
    return List.of(this::getHeaders);
  }

  @Override
  protected final int getFailedIndex(Throwable failure) {
    return NONE;
  }

  @Override
  protected final Throwable onError(Throwable failure, int itemIndex) {
    discardAcknowledgments();
    return failure;
  }
}
