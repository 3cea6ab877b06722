package dev.idempotency.messaging;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.ConnectionFactory;
import com.rabbitmq.client.GetResponse;
import dev.idempotency.Idempotent;
import dev.idempotency.IdempotentBatch;
import dev.idempotency.OnDuplicate;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.springframework.amqp.AmqpRejectAndDontRequeueException;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.amqp.rabbit.config.ContainerCustomizer;
import org.springframework.amqp.rabbit.connection.CachingConnectionFactory;
import org.springframework.amqp.rabbit.listener.RabbitListenerEndpointRegistry;
import org.springframework.amqp.rabbit.listener.SimpleMessageListenerContainer;
import org.springframework.amqp.support.AmqpHeaders;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Bean;
import org.springframework.messaging.handler.annotation.Header;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.util.function.ThrowingSupplier;

/** An application on RabbitMQ, whose queue has a dead-letter queue. */
final class RabbitApplication extends ListenerApplication {

  private static final Server BROKER = Server.getShared(ServerKind.RABBITMQ);

  private final String deadLetterQueue = channel + ".dead";
  private final Channel admin = callUnchecked(RabbitApplication::connect);

  /** The reasons for which the broker closed a channel, such as a double acknowledgment. */
  private final List<String> channelErrors = new CopyOnWriteArrayList<>();

  RabbitApplication(List<Class<?>> sources, String... properties) {
    Map<String, Object> deadLettering =
        Map.of("x-dead-letter-exchange", "", "x-dead-letter-routing-key", deadLetterQueue);
    callUnchecked(() -> admin.queueDeclare(deadLetterQueue, false, false, false, null));
    callUnchecked(() -> admin.queueDeclare(channel, false, false, false, deadLettering));
    callUnchecked(admin::txSelect);
    List<String> allProperties = new ArrayList<>(List.of(properties));
    allProperties.add("spring.rabbitmq.host=" + BROKER.host());
    allProperties.add("spring.rabbitmq.port=" + BROKER.port());
    allProperties.add("spring.rabbitmq.listener.simple.auto-startup=false");
    allProperties.add("spring.rabbitmq.listener.direct.auto-startup=false");
    start(sources, allProperties);
    context
        .getBean(CachingConnectionFactory.class)
        .addChannelListener((created, _) ->
            created.addShutdownListener(cause -> {
              if (!cause.isInitiatedByApplication()) {
                channelErrors.add(cause.getMessage());
              }
            }));
  }

  private static Channel connect() throws Exception {
    ConnectionFactory factory = new ConnectionFactory();
    factory.setHost(BROKER.host());
    factory.setPort(BROKER.port());
    return factory.newConnection().createChannel();
  }

  private static <T> T callUnchecked(ThrowingSupplier<T> supplier) {
    return supplier.get();
  }

  private RabbitListenerEndpointRegistry getListenerRegistry() {
    return context.getBean(RabbitListenerEndpointRegistry.class);
  }

  @Override
  void send(String... bodies) {
    callUnchecked(() -> {
      for (String body : bodies) {
        Map<String, Object> allHeaders = new HashMap<>(createHeaders());
        allHeaders.put("traceparent", createMessageBody());
        AMQP.BasicProperties properties =
            new AMQP.BasicProperties.Builder()
                .contentType("text/plain")
                .headers(allHeaders)
                .build();
        admin.basicPublish("", channel, properties, body.getBytes(UTF_8));
      }
      return admin.txCommit();
    });
    getListenerRegistry().getListenerContainers().forEach(container -> container.start());
  }

  /**
   * Stops the consumers first, because the message count excludes their unacknowledged messages.
   */
  @Override
  long countUnacknowledged() {
    getListenerRegistry().stop();
    awaitCondition().until(() -> admin.consumerCount(channel) == 0);
    context.getBean(CachingConnectionFactory.class).resetConnection();
    long count = callUnchecked(() -> admin.messageCount(channel));
    assertThat(channelErrors).isEmpty();
    if (count > 0) {
      send();
    }
    return count;
  }

  @Override
  List<String> getDeadLetters() {
    for (GetResponse response;
        (response = callUnchecked(() -> admin.basicGet(deadLetterQueue, true))) != null; ) {
      handler.deadLetters.add(new String(response.getBody(), UTF_8));
    }
    return handler.deadLetters;
  }

  @Override
  void reset() {
    callUnchecked(() -> admin.queuePurge(deadLetterQueue));
    super.reset();
  }

  @Override
  public void close() {
    super.close();
    admin.getConnection().abort();
  }

  static class ContainerConfiguration {

    @Bean
    ContainerCustomizer<SimpleMessageListenerContainer> customizer(
        @Value("${reject-on-error:false}") boolean rejectOnError) {
      return container -> {
        container.setReceiveTimeout(200);
        if (rejectOnError) {
          container.setErrorHandler(failure -> {
            throw new AmqpRejectAndDontRequeueException(
                "Rejected by the error handler", true, failure);
          });
        }
      };
    }
  }

  abstract static class AbstractRabbitListener {

    @Autowired ScriptedMessageHandler handler;

    @Value("${manual:false}")
    boolean manual;

    void handle(List<Message> messages, Channel channel) {
      handler.handle(
          messages.stream().map(message -> new String(message.getBody(), UTF_8)).toList(),
          new ScriptedMessageHandler.Acknowledger() {
            @Override
            public void ackAll() throws IOException {
              if (manual) {
                channel.basicAck(getDeliveryTag(messages.size() - 1), true);
              }
            }

            @Override
            public void ack(int index) throws IOException {
              channel.basicAck(getDeliveryTag(index), false);
            }

            @Override
            public void nack(int index) throws IOException {
              channel.basicNack(getDeliveryTag(index), false, true);
            }

            @Override
            public void reject(int index) throws IOException {
              channel.basicReject(getDeliveryTag(index), false);
            }

            private long getDeliveryTag(int index) {
              return messages.get(index).getMessageProperties().getDeliveryTag();
            }
          });
    }
  }

  static class SingleListener extends AbstractRabbitListener {

    @RabbitListener(queues = "${channel}")
    @Idempotent(
        name = "rabbit",
        key = "@handler.extractId(new String(#message.body))",
        onDuplicate = OnDuplicate.REJECT)
    @Transactional
    public void onMessage(
        Message message, Channel channel, @Header(AmqpHeaders.DELIVERY_TAG) long tag) {
      handle(List.of(message), channel);
    }
  }

  static class BatchListener extends AbstractRabbitListener {

    @RabbitListener(queues = "${channel}", batch = "true")
    @IdempotentBatch(name = "rabbit", key = "@handler.extractId(new String(#item.body))")
    @Transactional
    public void onMessage(List<Message> messages, Channel channel) {
      handle(messages, channel);
    }
  }
}
