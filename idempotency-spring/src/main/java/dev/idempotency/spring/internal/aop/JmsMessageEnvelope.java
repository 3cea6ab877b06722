package dev.idempotency.spring.internal.aop;

import dev.idempotency.Envelope;
import jakarta.jms.BytesMessage;
import jakarta.jms.JMSException;
import jakarta.jms.JMSRuntimeException;
import jakarta.jms.MapMessage;
import jakarta.jms.Message;
import jakarta.jms.MessageEOFException;
import jakarta.jms.ObjectMessage;
import jakarta.jms.StreamMessage;
import jakarta.jms.TextMessage;
import java.util.ArrayList;
import java.util.Enumeration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads the body of a JMS message. A bytes or stream message is left at its start. */
final class JmsMessageEnvelope implements Envelope<Message> {

  @Override
  public Class<Message> type() {
    return Message.class;
  }

  /** {@code Message.getBody} is no alternative: it refuses a stream, and some providers lack it. */
  @Override
  public @Nullable Object body(Message message) {
    try {
      return switch (message) {
        case TextMessage text -> text.getText();
        case BytesMessage bytes -> readBytes(bytes);
        case MapMessage map -> readEntries(map);
        case StreamMessage stream -> readValues(stream);
        case ObjectMessage object -> object.getObject();
        default -> null;
      };
    } catch (JMSException e) {
      throw new JMSRuntimeException(
          "Cannot read the body of a JMS message for the request hash", e.getErrorCode(), e);
    }
  }

  private static byte[] readBytes(BytesMessage message) throws JMSException {
    message.reset();
    byte[] body = new byte[Math.toIntExact(message.getBodyLength())];
    message.readBytes(body);
    message.reset();
    return body;
  }

  private static Map<String, @Nullable Object> readEntries(MapMessage message) throws JMSException {
    Map<String, @Nullable Object> entries = new HashMap<>();
    for (Enumeration<?> names = message.getMapNames(); names.hasMoreElements(); ) {
      String name = (String) names.nextElement();
      entries.put(name, message.getObject(name));
    }
    return entries;
  }

  private static List<@Nullable Object> readValues(StreamMessage message) throws JMSException {
    List<@Nullable Object> values = new ArrayList<>();
    message.reset();
    try {
      while (true) {
        values.add(message.readObject());
      }
    } catch (MessageEOFException _) {
      message.reset();
      return values;
    }
  }
}
