package dev.idempotency.messaging;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.rocketmq.common.consumer.ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET;

import dev.idempotency.Idempotent;
import dev.idempotency.OnDuplicate;
import java.util.List;
import java.util.stream.Stream;
import org.apache.rocketmq.client.hook.ConsumeMessageContext;
import org.apache.rocketmq.client.hook.ConsumeMessageHook;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.spring.annotation.ConsumeMode;
import org.apache.rocketmq.spring.annotation.MessageModel;
import org.apache.rocketmq.spring.annotation.RocketMQMessageListener;
import org.apache.rocketmq.spring.core.RocketMQListener;
import org.apache.rocketmq.spring.core.RocketMQReplyListener;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.transaction.annotation.Transactional;

/**
 * An application on RocketMQ, with a topic and a consumer for each mode. The consumers do not retry
 * a failed message, so each failure that they see counts as a dead letter.
 */
final class RocketMqApplication extends ListenerApplication {

  enum ConsumerMode {
    CONCURRENT,
    ORDERLY,
    BROADCASTING
  }

  /** The topics that {@link #send} uses. */
  List<String> topics = List.of();

  RocketMqApplication() {
    start(
        List.of(
            ConcurrentListener.class,
            OrderlyListener.class,
            BroadcastingListener.class,
            OuterTransactionConfiguration.class,
            AdvisedListener.class,
            StoppedListener.class,
            ReplyListener.class),
        List.of(
            "rocketmq.name-server=" + RocketMqClient.NAME_SERVER,
            "spring.datasource.hikari.maximum-pool-size=8",
            "idempotency.store-timeout=20s"));
    for (ConsumerMode mode : ConsumerMode.values()) {
      RocketMqClient.getContainer(context, mode.name())
          .getConsumer()
          .registerConsumeMessageHook(new DeadLetterHook());
    }
  }

  @Override
  void send(String... bodies) {
    topics.forEach(topic -> sendTo(topic, bodies));
  }

  void sendTo(String topic, String... bodies) {
    RocketMqClient.send(Stream.of(bodies).map(body -> createMessage(topic, body)).toList());
  }

  void callDirectly(ConsumerMode mode, String body) {
    MessageExt message = new MessageExt();
    message.setBody(body.getBytes(UTF_8));
    Object listener = RocketMqClient.getContainer(context, mode.name()).getRocketMQListener();
    ((AbstractRocketMqListener) listener).onMessage(message);
  }

  Message createMessage(String topic, String body) {
    Message message = new Message(topic, body.getBytes(UTF_8));
    message.putUserProperty("traceparent", createMessageBody());
    headers.forEach(message::putUserProperty);
    return message;
  }

  @Override
  long countUnacknowledged() {
    return topics.stream()
        .mapToLong(topic -> RocketMqClient.countUnacknowledged(context, topic))
        .sum();
  }

  private final class DeadLetterHook implements ConsumeMessageHook {

    @Override
    public String hookName() {
      return "deadLetters";
    }

    @Override
    public void consumeMessageBefore(ConsumeMessageContext consumption) {}

    @Override
    public void consumeMessageAfter(ConsumeMessageContext consumption) {
      if (!consumption.isSuccess()) {
        consumption
            .getMsgList()
            .forEach(message -> handler.deadLetters.add(new String(message.getBody(), UTF_8)));
      }
    }
  }

  abstract static class AbstractRocketMqListener implements RocketMQListener<MessageExt> {

    @Autowired ScriptedMessageHandler handler;

    @Override
    @Idempotent(
        key = "@handler.extractId(new String(#message.body))",
        onDuplicate = OnDuplicate.REJECT)
    @Transactional
    public void onMessage(MessageExt message) {
      handler.handle(List.of(new String(message.getBody(), UTF_8)), new NoOpAcknowledger());
    }
  }

  private static final class NoOpAcknowledger implements ScriptedMessageHandler.Acknowledger {

    @Override
    public void ackAll() {}

    @Override
    public void ack(int index) {}

    @Override
    public void nack(int index) {
      throw new UnsupportedOperationException("A RocketMQ listener rejects a message by throwing");
    }
  }

  @RocketMQMessageListener(
      topic = "CONCURRENT",
      consumerGroup = "concurrent",
      maxReconsumeTimes = 0,
      consumeFromWhere = CONSUME_FROM_FIRST_OFFSET)
  static class ConcurrentListener extends AbstractRocketMqListener {}

  @RocketMQMessageListener(
      topic = "ORDERLY",
      consumerGroup = "orderly",
      consumeMode = ConsumeMode.ORDERLY,
      maxReconsumeTimes = 0,
      consumeFromWhere = CONSUME_FROM_FIRST_OFFSET)
  static class OrderlyListener extends AbstractRocketMqListener {}

  @RocketMQMessageListener(
      topic = "BROADCASTING",
      consumerGroup = "broadcasting",
      messageModel = MessageModel.BROADCASTING,
      consumeFromWhere = CONSUME_FROM_FIRST_OFFSET)
  static class BroadcastingListener extends AbstractRocketMqListener {}

  @RocketMQMessageListener(
      topic = "advised",
      consumerGroup = "advised",
      messageModel = MessageModel.BROADCASTING,
      consumeFromWhere = CONSUME_FROM_FIRST_OFFSET)
  static class AdvisedListener extends AbstractRocketMqListener
      implements OuterTransactionConfiguration.OuterTransactionListener {}

  /** Has its own consumer, because a stopped one cannot start again. */
  @RocketMQMessageListener(
      topic = "stopped",
      consumerGroup = "stopped",
      messageModel = MessageModel.BROADCASTING,
      awaitTerminationMillisWhenShutdown = 500,
      consumeFromWhere = CONSUME_FROM_FIRST_OFFSET)
  static class StoppedListener extends AbstractRocketMqListener {}

  @RocketMQMessageListener(
      topic = "requests",
      consumerGroup = "requests",
      replyTimeout = 40_000,
      consumeFromWhere = CONSUME_FROM_FIRST_OFFSET)
  static class ReplyListener implements RocketMQReplyListener<String, String> {

    @Autowired ScriptedMessageHandler handler;

    @Override
    @Idempotent(key = "@handler.extractId(#body)", onDuplicate = OnDuplicate.REJECT)
    @Transactional
    public String onMessage(String body) {
      handler.insertEffect(body);
      return createMessageBody();
    }
  }
}
