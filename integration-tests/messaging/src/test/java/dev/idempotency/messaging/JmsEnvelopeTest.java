package dev.idempotency.messaging;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.Envelope;
import dev.idempotency.Idempotent;
import dev.idempotency.RequestMismatchException;
import dev.idempotency.spring.IdempotencyAutoConfiguration;
import jakarta.jms.BytesMessage;
import jakarta.jms.JMSContext;
import jakarta.jms.JMSException;
import jakarta.jms.MapMessage;
import jakarta.jms.Message;
import jakarta.jms.StreamMessage;
import java.util.Map;
import java.util.UUID;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.MapPropertySource;

/** The request hash of each type of JMS message. */
class JmsEnvelopeTest {

  enum BodyType {
    TEXT,
    BYTES,
    MAP,
    STREAM,
    OBJECT
  }

  static class MessageReader {

    /** Returns the body, to show that hashing has not consumed it. */
    @Idempotent(key = "#key")
    public String read(String key, Message message) throws JMSException {
      return switch (message) {
        case BytesMessage bytes -> bytes.readUTF();
        case StreamMessage stream -> new String((byte[]) stream.readObject(), UTF_8);
        case MapMessage map -> map.getString("amount");
        default -> message.getBody(String.class);
      };
    }
  }

  static class EnvelopeConfiguration {

    @Bean
    Envelope<Message> ignoredBodies() {
      return Envelope.of(Message.class, _ -> "constant");
    }
  }

  private static AnnotationConfigApplicationContext context;
  private static JMSContext jms;

  @BeforeAll
  static void start() {
    context = startContext(MessageReader.class);
    jms = ArtemisBroker.CONNECTION_FACTORY.createContext();
  }

  @AfterAll
  static void stop() {
    jms.close();
    context.close();
  }

  private static AnnotationConfigApplicationContext startContext(Class<?>... sources) {
    AnnotationConfigApplicationContext started = new AnnotationConfigApplicationContext();
    started
        .getEnvironment()
        .getPropertySources()
        .addFirst(new MapPropertySource("test", Map.of("idempotency.store", "memory")));
    started.register(sources);
    started.register(IdempotencyAutoConfiguration.class);
    started.refresh();
    return started;
  }

  private static Message createMessage(BodyType type, String body) throws JMSException {
    Message message =
        switch (type) {
          case TEXT -> jms.createTextMessage(body);
          case OBJECT -> jms.createObjectMessage(body);
          case BYTES -> {
            BytesMessage bytes = jms.createBytesMessage();
            bytes.writeUTF(body);
            yield bytes;
          }
          case MAP -> {
            MapMessage map = jms.createMapMessage();
            map.setString("amount", body);
            yield map;
          }
          case STREAM -> {
            StreamMessage stream = jms.createStreamMessage();
            stream.writeBytes(body.getBytes(UTF_8));
            stream.writeInt(1);
            yield stream;
          }
        };
    message.setJMSCorrelationID(UUID.randomUUID().toString());
    return message;
  }

  @ParameterizedTest
  @EnumSource
  void requestHashIncludesOnlyBody(BodyType type) throws JMSException {
    MessageReader reader = context.getBean(MessageReader.class);

    assertThat(reader.read(type.name(), createMessage(type, "ten"))).isEqualTo("ten");

    assertThat(reader.read(type.name(), createMessage(type, "ten"))).isEqualTo("ten");
    assertThatThrownBy(() -> reader.read(type.name(), createMessage(type, "two")))
        .isInstanceOf(RequestMismatchException.class);
  }

  @Test
  void envelopeBeanTakesPrecedence() throws JMSException {
    try (var custom = startContext(MessageReader.class, EnvelopeConfiguration.class)) {
      MessageReader reader = custom.getBean(MessageReader.class);
      reader.read("key", createMessage(BodyType.TEXT, "ten"));

      assertThat(reader.read("key", createMessage(BodyType.TEXT, "two"))).isEqualTo("ten");
    }
  }
}
