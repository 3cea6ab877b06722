package dev.idempotency.internal.codec;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.internal.reflect.ResolvedType;
import java.io.IOException;
import java.lang.reflect.Type;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Adapts the application's Jackson 2 or Jackson 3 mapper. Both dependencies are optional. */
abstract class JsonMapperAdapter {

  private final Map<Class<?>, Boolean> hasDeserializerCache = new ConcurrentHashMap<>();

  static JsonMapperAdapter forMapper(@Nullable Object mapper) {
    if (mapper == null) {
      return new NoMapperAdapter();
    }
    for (Class<?> type = mapper.getClass(); type != null; type = type.getSuperclass()) {
      if (type.getName().equals("tools.jackson.databind.ObjectMapper")) {
        return new Jackson3Adapter(mapper);
      }
      if (type.getName().equals("com.fasterxml.jackson.databind.ObjectMapper")) {
        return new Jackson2Adapter(mapper);
      }
    }
    throw new IdempotencyConfigurationException(
        mapper.getClass().getName() + " is not a Jackson mapper.",
        "Pass a Jackson 2 or Jackson 3 ObjectMapper, or null for none.");
  }

  /**
   * Returns true if {@code type} has no built-in serializer and the mapper has a dedicated
   * deserializer.
   */
  final boolean hasDeserializer(Class<?> type) {
    // Excludes types for which Jackson would load arbitrary classes or resolve host names.
    return hasDeserializerCache.computeIfAbsent(
        type,
        key ->
            !key.isArray()
                && !Type.class.isAssignableFrom(key)
                && !key.getPackageName().equals("java.net")
                && !ClassAllowlist.isBuiltIn(key)
                && hasDedicatedDeserializer(key));
  }

  /**
   * Returns true if the deserializer for {@code type} is not a generic bean or collection
   * deserializer.
   */
  abstract boolean hasDedicatedDeserializer(Class<?> type);

  abstract byte[] write(Object value, ResolvedType type) throws IOException;

  abstract @Nullable Object read(byte[] json, ResolvedType type) throws IOException;

  private static final class NoMapperAdapter extends JsonMapperAdapter {

    @Override
    boolean hasDedicatedDeserializer(Class<?> type) {
      return false;
    }

    @Override
    byte[] write(Object value, ResolvedType type) {
      throw new IllegalStateException(
          "No ObjectMapper is configured for " + type.rawClass().getName());
    }

    @Override
    Object read(byte[] json, ResolvedType type) {
      throw new IllegalStateException(
          "No ObjectMapper is configured for " + type.rawClass().getName());
    }
  }
}
