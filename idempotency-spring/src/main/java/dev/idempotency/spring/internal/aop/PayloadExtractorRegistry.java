package dev.idempotency.spring.internal.aop;

import dev.idempotency.Envelope;
import java.lang.reflect.Method;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.core.ResolvableType;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Extracts message payloads, so that delivery metadata is excluded from the request hash. */
@SuppressWarnings("ReferenceEquality") // Identity shows whether an item was unwrapped.
final class PayloadExtractorRegistry {

  /**
   * The payload getter of each built-in envelope type. The last type argument, if any, is the
   * payload type.
   */
  private static final Map<String, String> PAYLOAD_GETTER_BY_TYPE =
      Map.of(
          "org.springframework.messaging.Message", "getPayload",
          "org.springframework.amqp.core.Message", "getBody",
          "org.apache.kafka.clients.consumer.ConsumerRecord", "value",
          "org.apache.rocketmq.common.message.Message", "getBody");

  private static final String CONSUMER_RECORDS =
      "org.apache.kafka.clients.consumer.ConsumerRecords";

  private static final boolean JMS_PRESENT =
      ClassUtils.isPresent("jakarta.jms.Message", PayloadExtractorRegistry.class.getClassLoader());

  private final List<Envelope<?>> envelopes = new ArrayList<>();

  PayloadExtractorRegistry(BeanFactory beanFactory, @Nullable ClassLoader classLoader) {
    beanFactory.getBeanProvider(Envelope.class).orderedStream().forEach(envelopes::add);
    PAYLOAD_GETTER_BY_TYPE.forEach((name, getter) -> {
      if (ClassUtils.isPresent(name, classLoader)) {
        Class<?> type = ClassUtils.resolveClassName(name, classLoader);
        Method body = ClassUtils.getMethod(type, getter);
        envelopes.add(Envelope.of(type, message -> ReflectionUtils.invokeMethod(body, message)));
      }
    });
    if (JMS_PRESENT) {
      envelopes.add(new JmsMessageEnvelope());
    }
  }

  /** Returns whether a value of {@code declaredType} can be an envelope or a list of envelopes. */
  boolean mayContainEnvelope(Type declaredType) {
    ResolvableType type = ResolvableType.forType(declaredType);
    Class<?> rawClass = type.toClass();
    if (rawClass == List.class || rawClass == Collection.class) {
      return mayContainEnvelope(type.getGeneric(0).toClass());
    }
    return rawClass.getName().equals(CONSUMER_RECORDS)
        || envelopes.stream()
            .map(Envelope::type)
            .anyMatch(envelope ->
                envelope.isAssignableFrom(rawClass) || rawClass.isAssignableFrom(envelope));
  }

  /**
   * Returns the declared type of the payload, so that it has the same hash as without an envelope.
   */
  static Type resolvePayloadType(Type declaredType) {
    ResolvableType type = ResolvableType.forType(declaredType);
    if (!PAYLOAD_GETTER_BY_TYPE.containsKey(type.toClass().getName())) {
      return declaredType;
    }
    ResolvableType[] generics = type.getGenerics();
    if (generics.length == 0) {
      return byte[].class;
    }
    ResolvableType body = generics[generics.length - 1];
    return body.getType() instanceof ParameterizedType generic ? generic : body.toClass();
  }

  /**
   * Returns the payload of an envelope, the payloads of a list, or any other {@code value}
   * unchanged.
   */
  @Nullable Object extractPayload(@Nullable Object value) {
    if (value instanceof List<?>
        || (value != null && value.getClass().getName().equals(CONSUMER_RECORDS))) {
      List<@Nullable Object> payloads = new ArrayList<>();
      boolean unchanged = value instanceof List<?>;
      for (Object item : (Iterable<?>) value) {
        Object body = unwrapEnvelope(item);
        unchanged &= body == item;
        payloads.add(body);
      }
      return unchanged ? value : payloads;
    }
    return unwrapEnvelope(value);
  }

  private @Nullable Object unwrapEnvelope(@Nullable Object value) {
    for (Envelope<?> envelope : envelopes) {
      if (value != null && envelope.type().isInstance(value)) {
        return extractPayload(getPayload(envelope, value));
      }
    }
    return value;
  }

  private static <E> @Nullable Object getPayload(Envelope<E> envelope, Object value) {
    return envelope.body(envelope.type().cast(value));
  }
}
