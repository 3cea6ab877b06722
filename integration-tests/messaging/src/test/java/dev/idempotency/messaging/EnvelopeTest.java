package dev.idempotency.messaging;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.Envelope;
import dev.idempotency.Idempotent;
import dev.idempotency.RequestMismatchException;
import dev.idempotency.spring.IdempotencyAutoConfiguration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.common.TopicPartition;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.amqp.core.MessageBuilder;
import org.springframework.amqp.core.MessageProperties;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.MapPropertySource;
import org.springframework.messaging.Message;
import org.springframework.messaging.handler.annotation.Headers;
import org.springframework.messaging.support.GenericMessage;

/**
 * Each case builds an envelope from a key, a payload, and metadata that differs between deliveries.
 */
class EnvelopeTest {

  record Event(String data, long sentAt) {}

  interface EnvelopeCall {
    int invoke(EnvelopeService service, String key, String body, int metadata);
  }

  static class EnvelopeService {

    @Autowired AtomicInteger invocationCount;

    @Bean
    static AtomicInteger invocationCount() {
      return new AtomicInteger();
    }

    @Bean
    static Envelope<Event> events() {
      return Envelope.of(Event.class, Event::data);
    }

    @Idempotent(key = "#key")
    public int handleSpringMessage(
        String key, Message<String> message, @Headers Map<String, Object> headers) {
      return invocationCount.incrementAndGet();
    }

    @Idempotent(key = "#key")
    public int handleAmqpMessage(
        String key, org.springframework.amqp.core.Message message, MessageProperties properties) {
      return invocationCount.incrementAndGet();
    }

    @Idempotent(key = "#key")
    public int handleConsumerRecords(String key, ConsumerRecords<String, String> records) {
      return invocationCount.incrementAndGet();
    }

    @Idempotent(key = "#key")
    public int handleRocketMessages(String key, List<MessageExt> messages) {
      return invocationCount.incrementAndGet();
    }

    @Idempotent(key = "#key")
    public int handleObject(String key, Object message) {
      return invocationCount.incrementAndGet();
    }

    @Idempotent(key = "#key", fingerprint = "#event")
    public int handleWithFingerprint(String key, Event event) {
      return invocationCount.incrementAndGet();
    }
  }

  private static AnnotationConfigApplicationContext context;

  @BeforeAll
  static void start() {
    context = new AnnotationConfigApplicationContext();
    context
        .getEnvironment()
        .getPropertySources()
        .addFirst(new MapPropertySource("test", Map.of("idempotency.store", "memory")));
    context.register(EnvelopeService.class, IdempotencyAutoConfiguration.class);
    context.refresh();
  }

  @AfterAll
  static void stop() {
    context.close();
  }

  @SuppressWarnings("removal") // The other constructor is missing from Kafka 3.
  static Stream<EnvelopeCall> createCalls() {
    return Stream.of(
        (service, key, body, metadata) ->
            service.handleSpringMessage(key, new GenericMessage<>(body), Map.of("n", metadata)),
        (service, key, body, metadata) -> {
          var message =
              MessageBuilder.withBody(body.getBytes(UTF_8)).setDeliveryTag((long) metadata).build();
          return service.handleAmqpMessage(key, message, message.getMessageProperties());
        },
        (service, key, body, metadata) ->
            service.handleConsumerRecords(
                key,
                new ConsumerRecords<>(
                    Map.of(new TopicPartition("t", 0), List.of(createRecord(body, metadata))))),
        (service, key, body, metadata) -> {
          MessageExt message = new MessageExt();
          message.setBody(body.getBytes(UTF_8));
          message.setReconsumeTimes(metadata);
          return service.handleRocketMessages(key, List.of(message));
        },
        (service, key, body, metadata) -> service.handleObject(key, createRecord(body, metadata)),
        (service, key, body, metadata) ->
            service.handleObject(key, new GenericMessage<>(new Event(body, metadata))),
        (service, key, body, metadata) ->
            service.handleWithFingerprint(key, new Event(body, metadata)));
  }

  private static ConsumerRecord<String, String> createRecord(String body, int offset) {
    return new ConsumerRecord<>("t", 0, offset, null, body);
  }

  @ParameterizedTest
  @MethodSource("createCalls")
  void requestHashIncludesOnlyPayload(EnvelopeCall call) {
    EnvelopeService service = context.getBean(EnvelopeService.class);
    String key = UUID.randomUUID().toString();

    int first = call.invoke(service, key, "ten", 1);

    assertThat(call.invoke(service, key, "ten", 2)).isEqualTo(first);
    assertThatThrownBy(() -> call.invoke(service, key, "eleven", 1))
        .isInstanceOf(RequestMismatchException.class);
  }
}
