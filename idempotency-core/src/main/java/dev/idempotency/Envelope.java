package dev.idempotency;

import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Describes a type that wraps a message body with delivery metadata, which differs per delivery.
 * Declare one as a bean, and only the body of such an argument counts in the request hash.
 *
 * <p>Spring's, AMQP's and JMS's {@code Message}, Kafka's {@code ConsumerRecord} and RocketMQ's
 * {@code MessageExt} need none. A bean for one of them takes precedence.
 */
public interface Envelope<E> {

  /** Returns the envelope's type. Its subtypes are envelopes too. */
  Class<E> type();

  /** Returns the part that is equal in every delivery of the message. */
  @Nullable Object body(E envelope);

  /** Describes an envelope, as in {@code Envelope.of(Event.class, Event::data)}. */
  static <E> Envelope<E> of(Class<E> type, Function<? super E, ? extends @Nullable Object> body) {
    return new Envelope<>() {
      @Override
      public Class<E> type() {
        return type;
      }

      @Override
      public @Nullable Object body(E envelope) {
        return body.apply(envelope);
      }
    };
  }
}
