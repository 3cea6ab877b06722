package dev.idempotency.messaging;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.store.OffsetStore;
import org.apache.rocketmq.client.consumer.store.ReadOffsetType;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.spring.support.DefaultRocketMQListenerContainer;
import org.springframework.context.ApplicationContext;
import org.springframework.util.function.ThrowingSupplier;

/** A producer on a {@link RocketMqBroker} that is shared by all tests. */
final class RocketMqClient {

  private static final List<String> TOPICS =
      List.of(
          "CONCURRENT:1",
          "ORDERLY:1",
          "BROADCASTING:1",
          "advised:1",
          "stopped:1",
          "requests:1",
          "numbers:4");

  static {
    // The client writes below the user's home by default.
    Path offsetDirectory = Path.of("target", "rocketmq", UUID.randomUUID().toString());
    System.setProperty("rocketmq.client.localOffsetStoreDir", offsetDirectory.toString());
  }

  static final String NAME_SERVER =
      ThrowingSupplier.of(
              () -> new ChildJvm(RocketMqBroker.class, RocketMqBroker.JVM_OPTIONS, TOPICS))
          .get()
          .awaitLine(RocketMqBroker.READY);

  static final DefaultMQProducer PRODUCER =
      ThrowingSupplier.of(RocketMqClient::startProducer).get();

  private static final Map<MessageQueue, Long> END_OFFSETS = new ConcurrentHashMap<>();

  private RocketMqClient() {}

  private static DefaultMQProducer startProducer() throws Exception {
    DefaultMQProducer producer = new DefaultMQProducer("tests");
    producer.setNamesrvAddr(NAME_SERVER);
    producer.setSendMsgTimeout(40_000);
    producer.setMqClientApiTimeout(40_000);
    producer.start();
    return producer;
  }

  /** Sends {@code messages} to one queue, in one request. */
  static void send(List<Message> messages) {
    SendResult result = ThrowingSupplier.of(() -> PRODUCER.send(messages)).get();
    END_OFFSETS.merge(
        result.getMessageQueue(), result.getQueueOffset() + messages.size(), Math::max);
  }

  static DefaultRocketMQListenerContainer getContainer(ApplicationContext context, String topic) {
    return context.getBeansOfType(DefaultRocketMQListenerContainer.class).values().stream()
        .filter(container -> container.getTopic().equals(topic))
        .findFirst()
        .orElseThrow();
  }

  /** Returns the number of messages in {@code topic} after the offsets of its consumer. */
  @SuppressWarnings("deprecation") // The consumer has no other access to its offsets.
  static long countUnacknowledged(ApplicationContext context, String topic) {
    DefaultMQPushConsumer consumer = getContainer(context, topic).getConsumer();
    OffsetStore offsets = consumer.getDefaultMQPushConsumerImpl().getOffsetStore();
    return END_OFFSETS.entrySet().stream()
        .filter(end -> end.getKey().getTopic().equals(topic))
        .mapToLong(end ->
            end.getValue()
                - Math.max(0, offsets.readOffset(end.getKey(), ReadOffsetType.READ_FROM_MEMORY)))
        .sum();
  }
}
