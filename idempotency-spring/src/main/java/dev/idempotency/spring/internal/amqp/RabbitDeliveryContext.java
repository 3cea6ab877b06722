package dev.idempotency.spring.internal.amqp;

import com.rabbitmq.client.Channel;
import dev.idempotency.spring.internal.messaging.ConnectionLossLimit;
import dev.idempotency.spring.internal.messaging.DeliveryContext;
import dev.idempotency.spring.internal.messaging.InterfaceProxies;
import dev.idempotency.spring.internal.messaging.RedeliveryException;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.core.MessageProperties;
import org.springframework.amqp.rabbit.support.RabbitExceptionTranslator;
import org.springframework.amqp.support.AmqpHeaders;

/**
 * The delivery of one RabbitMQ message or batch. Each delivery tag is acknowledged or rejected at
 * most once, because a second attempt closes the channel.
 */
@SuppressWarnings("ReferenceEquality") // Two deliveries may be equal messages.
final class RabbitDeliveryContext extends DeliveryContext {

  /**
   * The fragments of a producer's batch share one delivery tag, which gets the state with the
   * highest ordinal.
   */
  private enum AckState {
    ACK,
    /** The listener or the container decides. */
    PENDING,
    /** The call failed before the listener received the message. */
    FAILED_BEFORE_LISTENER,
    /** The listener's acknowledgment was rolled back. */
    ROLLED_BACK,
    /** Not processed, or rolled back, because of another message. */
    SKIPPED,
    REJECT,
    REQUEUE
  }

  private static final class MessageFragment {
    final Message message;
    final long tag;
    final boolean endsMessage;
    AckState ackState = AckState.PENDING;
    boolean multiple;
    boolean delivered;

    MessageFragment(Message message, boolean inList) {
      MessageProperties properties = message.getMessageProperties();
      this.message = message;
      this.tag = properties.getDeliveryTag();
      this.endsMessage =
          inList
              || properties.isLastInBatch()
              || !properties.getHeaders().containsKey(AmqpHeaders.BATCH_SIZE);
    }
  }

  private final Channel channel;
  private final boolean manualAck;
  private final List<MessageFragment> fragments;

  /**
   * The fragments that reach the interceptor. The listener adapter rejects those that it cannot
   * convert.
   */
  private List<MessageFragment> convertedFragments;

  private boolean reachedInterceptor;
  private boolean listenerRunning;
  private boolean ended;

  RabbitDeliveryContext(
      Channel channel, Object data, boolean manualAck, ConnectionLossLimit connectionLossLimit) {
    super(connectionLossLimit);
    this.channel = channel;
    this.manualAck = manualAck;
    this.fragments =
        (data instanceof List<?> messages ? messages : List.of(data))
            .stream()
                .map(message -> new MessageFragment((Message) message, message != data))
                .toList();
    this.convertedFragments = fragments;
  }

  Channel createDeferringChannel() {
    return InterfaceProxies.createProxy(channel, this::interceptChannelCall);
  }

  private @Nullable Object interceptChannelCall(MethodInvocation invocation) throws Throwable {
    Object[] arguments = invocation.getArguments();
    boolean deferred =
        switch (invocation.getMethod().getName()) {
          case "basicAck" -> deferAck((long) arguments[0], (boolean) arguments[1], AckState.ACK);
          case "basicNack" ->
              deferAck((long) arguments[0], (boolean) arguments[1], toRejectionState(arguments[2]));
          case "basicReject" ->
              deferAck((long) arguments[0], false, toRejectionState(arguments[1]));
          default -> false;
        };
    return deferred ? null : invocation.proceed();
  }

  private static AckState toRejectionState(Object requeue) {
    return requeue.equals(true) ? AckState.REQUEUE : AckState.REJECT;
  }

  private synchronized boolean deferAck(long tag, boolean multiple, AckState ackState) {
    if (ended) {
      return fragments.stream()
          .anyMatch(fragment -> fragment.tag == tag && fragment.ackState == AckState.REQUEUE);
    }
    long maxTag = multiple && tag == 0 ? Long.MAX_VALUE : tag;
    MessageFragment last = null;
    for (MessageFragment fragment : fragments) {
      boolean unacknowledged = fragment.ackState != AckState.ACK && !isRejection(fragment.ackState);
      if ((fragment.tag == tag || (multiple && fragment.tag < maxTag && unacknowledged))
          && (fragment.delivered || !listenerRunning)) {
        fragment.ackState = ackState;
        last = fragment;
      }
    }
    if (last != null) {
      last.multiple = multiple;
    }
    if (listenerRunning && isRejection(ackState)) {
      IntStream.range(0, deliveredIndexes.size())
          .filter(i ->
              getFragments(deliveredIndexes.get(i)).stream()
                  .anyMatch(fragment -> isRejection(fragment.ackState)))
          .forEach(rejectedIndexes::set);
    } else if (!reachedInterceptor && isRejection(ackState)) {
      convertedFragments =
          convertedFragments.stream().filter(fragment -> fragment.tag != tag).toList();
    }
    return maxTag >= fragments.getFirst().tag;
  }

  private static boolean isRejection(AckState ackState) {
    return ackState == AckState.REJECT || ackState == AckState.REQUEUE;
  }

  /** If false, the call represents the entire delivery, as when one message contains a list. */
  private boolean hasItemPerFragment() {
    return items != null && items.size() == convertedFragments.size();
  }

  private List<MessageFragment> getFragments(int itemIndex) {
    return hasItemPerFragment() ? List.of(convertedFragments.get(itemIndex)) : convertedFragments;
  }

  @Override
  protected synchronized void beforeListener() {
    reachedInterceptor = true;
    listenerRunning = true;
    for (int itemIndex : deliveredIndexes) {
      for (MessageFragment fragment : getFragments(itemIndex)) {
        fragment.delivered = true;
        fragment.ackState = AckState.PENDING;
      }
    }
  }

  @Override
  protected List<Function<String, List<String>>> getMessageHeaders() {
    return convertedFragments.stream()
        .<Function<String, List<String>>>map(fragment -> name -> getHeaders(fragment.message, name))
        .toList();
  }

  private static List<String> getHeaders(Message message, String name) {
    return message.getMessageProperties().getHeaders().entrySet().stream()
        .filter(header -> name.equalsIgnoreCase(header.getKey()) && header.getValue() != null)
        .sorted(Map.Entry.comparingByKey())
        .map(header ->
            header.getValue() instanceof byte[] bytes
                ? new String(bytes, StandardCharsets.ISO_8859_1)
                : String.valueOf(header.getValue()))
        .toList();
  }

  @Override
  protected synchronized void discardAcknowledgments() {
    for (MessageFragment fragment : convertedFragments) {
      if (fragment.delivered && !isRejection(fragment.ackState)) {
        fragment.ackState = AckState.SKIPPED;
        fragment.multiple = false;
      }
    }
  }

  /** A redelivery has a new tag, and the message id is optional, so the body's hash is included. */
  @Override
  protected List<?> getMessageIds() {
    return fragments.stream()
        .map(fragment ->
            Arrays.asList(
                fragment.message.getMessageProperties().getMessageId(),
                Arrays.hashCode(fragment.message.getBody())))
        .toList();
  }

  @Override
  protected int getFailedIndex(Throwable failure) {
    return NONE;
  }

  @Override
  protected void onResult(int itemIndex) {
    resolveAckStates(hasItemPerFragment() ? itemIndex : convertedFragments.size(), false);
    if (!manualAck
        && convertedFragments.stream()
            .anyMatch(fragment -> fragment.ackState == AckState.SKIPPED)) {
      redelivery = new RedeliveryException(null);
    }
  }

  @Override
  protected Throwable onError(Throwable failure, int itemIndex) {
    resolveAckStates(hasItemPerFragment() ? itemIndex : NONE, true);
    return failure;
  }

  /**
   * Sets the state of the fragments that the listener did not receive, and revokes the
   * acknowledgments that rolled back.
   */
  private synchronized void resolveAckStates(int stopIndex, boolean failed) {
    for (int i = 0; i < convertedFragments.size(); i++) {
      MessageFragment fragment = convertedFragments.get(i);
      if (fragment.delivered) {
        if (failed && i >= stopIndex && fragment.ackState == AckState.ACK) {
          fragment.ackState = AckState.ROLLED_BACK;
        }
      } else if (i < stopIndex) {
        fragment.ackState = manualAck && fragment.endsMessage ? AckState.ACK : AckState.PENDING;
      } else {
        fragment.ackState =
            failed && (i == stopIndex || !hasItemPerFragment())
                ? AckState.FAILED_BEFORE_LISTENER
                : AckState.SKIPPED;
      }
      fragment.delivered = false;
    }
    reachedInterceptor = true;
    listenerRunning = false;
  }

  /**
   * Ends a delivery from which no exception reaches the container.
   *
   * @param requeue whether the container requeues a failed message
   */
  void endDelivery(boolean requeue) {
    if (redelivery != null) {
      sendAcks(ackState ->
          ackState == AckState.ACK || ackState == AckState.REJECT ? ackState : AckState.REQUEUE);
    } else {
      // A rolled-back acknowledgment is not sent, even if an error handler consumed the failure.
      sendAcksRejecting(EnumSet.of(AckState.ROLLED_BACK), manualAck, requeue);
    }
  }

  /** Ends a delivery after the container's error handler has processed its failure. */
  void endFailedDelivery(boolean containerRejects, boolean requeue) {
    sendAcksRejecting(
        EnumSet.of(AckState.ROLLED_BACK, AckState.FAILED_BEFORE_LISTENER),
        manualAck && !containerRejects,
        requeue);
  }

  /**
   * If {@code onBehalfOfListener}, rejects the fragments in {@code failedStates} as the container
   * would in auto mode.
   */
  private void sendAcksRejecting(
      Set<AckState> failedStates, boolean onBehalfOfListener, boolean requeue) {
    if (!onBehalfOfListener) {
      sendAcks(UnaryOperator.identity());
      return;
    }
    if (requeue
        && fragments.stream().anyMatch(fragment -> failedStates.contains(fragment.ackState))) {
      RedeliveryException.sleepBeforeRedelivery();
    }
    sendAcks(ackState -> {
      if (failedStates.contains(ackState)) {
        return toRejectionState(requeue);
      }
      return ackState == AckState.SKIPPED ? AckState.REQUEUE : ackState;
    });
  }

  /**
   * Sends in ascending tag order, so that the {@code multiple} flag affects only earlier
   * deliveries.
   */
  private synchronized void sendAcks(UnaryOperator<AckState> toFinalState) {
    ended = true;
    Map<Long, MessageFragment> fragmentByTag = new TreeMap<>();
    for (MessageFragment fragment : fragments) {
      AckState previousState = fragment.ackState;
      fragment.ackState = toFinalState.apply(previousState);
      fragment.multiple &= fragment.ackState == previousState;
      fragmentByTag.merge(
          fragment.tag, fragment, (a, b) -> a.ackState.compareTo(b.ackState) > 0 ? a : b);
    }
    try {
      for (MessageFragment fragment : fragmentByTag.values()) {
        if (fragment.ackState == AckState.ACK) {
          channel.basicAck(fragment.tag, fragment.multiple);
        } else if (isRejection(fragment.ackState)) {
          channel.basicNack(fragment.tag, fragment.multiple, fragment.ackState == AckState.REQUEUE);
        }
      }
    } catch (IOException e) {
      throw RabbitExceptionTranslator.convertRabbitAccessException(e);
    }
  }
}
