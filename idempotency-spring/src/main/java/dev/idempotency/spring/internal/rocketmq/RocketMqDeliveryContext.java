package dev.idempotency.spring.internal.rocketmq;

import dev.idempotency.spring.internal.messaging.ConnectionLossLimit;
import dev.idempotency.spring.internal.messaging.RedeliveryException;
import dev.idempotency.spring.internal.messaging.RetryingDeliveryContext;
import java.lang.reflect.UndeclaredThrowableException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.impl.consumer.DefaultMQPushConsumerImpl;
import org.apache.rocketmq.client.impl.consumer.ProcessQueue;
import org.apache.rocketmq.common.ServiceState;
import org.apache.rocketmq.common.message.MessageAccessor;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;
import org.jspecify.annotations.Nullable;

/** The delivery of one RocketMQ message. Its listener has no way to acknowledge it explicitly. */
final class RocketMqDeliveryContext extends RetryingDeliveryContext {

  private final DefaultMQPushConsumerImpl consumer;

  /** The consumer's unacknowledged messages of the queue, or null if it does not own the queue. */
  private final @Nullable ProcessQueue processQueue;

  /** The messages that the consumer passed together with {@link #message}. */
  private final List<MessageExt> messages;

  private final MessageExt message;

  private RocketMqDeliveryContext(
      DefaultMQPushConsumerImpl consumer,
      @Nullable ProcessQueue processQueue,
      List<MessageExt> messages,
      MessageExt message,
      ConnectionLossLimit connectionLossLimit) {
    super(connectionLossLimit);
    this.consumer = consumer;
    this.processQueue = processQueue;
    this.messages = messages;
    this.message = message;
  }

  /**
   * Delivers {@code messages} in order, up to the first that is not consumed. Returns whether all
   * were consumed.
   *
   * @param listener returns whether it has consumed the message
   */
  @SuppressWarnings("deprecation") // The consumer has no other access to its queues.
  static boolean deliverAll(
      DefaultMQPushConsumer pushConsumer,
      MessageQueue queue,
      List<MessageExt> messages,
      ConnectionLossLimit limit,
      Predicate<MessageExt> listener) {
    DefaultMQPushConsumerImpl consumer = pushConsumer.getDefaultMQPushConsumerImpl();
    ProcessQueue processQueue = consumer.getRebalanceImpl().getProcessQueueTable().get(queue);
    for (MessageExt message : messages) {
      if (!new RocketMqDeliveryContext(consumer, processQueue, messages, message, limit)
          .deliver(listener)) {
        if (processQueue != null && isStopping(consumer)) {
          // Keeps the offset before the message. A broadcasting consumer would advance past it.
          processQueue.setDropped(true);
        }
        return false;
      }
    }
    return true;
  }

  /** A consumer interrupts its threads before it saves its offsets and changes its state. */
  private static boolean isStopping(DefaultMQPushConsumerImpl consumer) {
    return Thread.currentThread().isInterrupted()
        || consumer.getServiceState() == ServiceState.SHUTDOWN_ALREADY;
  }

  private boolean deliver(Predicate<MessageExt> listener) {
    try {
      return Objects.equals(invokeWithRetries(() -> listener.test(message)), true);
    } catch (RedeliveryException _) {
      return false;
    } catch (RuntimeException | Error e) {
      throw e;
    } catch (Throwable e) {
      throw new UndeclaredThrowableException(e);
    }
  }

  @Override
  protected boolean prepareRetry() {
    // After consumeTimeout, the consumer would return the messages to the broker as failed.
    String now = Long.toString(System.currentTimeMillis());
    messages.forEach(pending -> MessageAccessor.setConsumeStartTimeStamp(pending, now));
    return processQueue != null && !processQueue.isDropped() && !isStopping(consumer);
  }

  @Override
  protected boolean acceptsNullResult() {
    return false;
  }

  @Override
  protected List<String> getHeaders(String name) {
    return message.getProperties().entrySet().stream()
        .filter(property -> name.equalsIgnoreCase(property.getKey()))
        .sorted(Map.Entry.comparingByKey())
        .map(Map.Entry::getValue)
        .toList();
  }

  @Override
  protected List<?> getMessageIds() {
    return List.of(message.getMsgId());
  }

  @Override
  protected void beforeListener() {}

  @Override
  protected void discardAcknowledgments() {}

  @Override
  protected void onResult(int itemIndex) {}
}
