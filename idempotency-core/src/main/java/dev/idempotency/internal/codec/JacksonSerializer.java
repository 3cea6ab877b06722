package dev.idempotency.internal.codec;

import static java.util.Objects.requireNonNull;

import dev.idempotency.internal.reflect.ResolvedType;
import dev.idempotency.internal.reflect.TypeResolver;
import java.io.IOException;
import java.util.Arrays;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Serializes a class for which the application's mapper has a dedicated deserializer. That
 * deserializer creates valid instances, but the JSON may be rounded or masked for clients. JSON is
 * therefore stored only if a round trip preserves the value; otherwise the fields are stored.
 */
final class JacksonSerializer implements ValueSerializer {

  private final TypeBinding binding;
  private final Class<?> runtimeClass;
  private final String name;
  private final ResolvedType mappedType;

  private JacksonSerializer(TypeBinding binding, Class<?> runtimeClass, Class<?> mappedType) {
    this.binding = binding;
    this.runtimeClass = runtimeClass;
    this.name = binding.getStoredName(mappedType);
    this.mappedType = TypeResolver.CODEC.resolveSubclass(binding.getType(), mappedType);
  }

  static @Nullable ValueSerializer findSerializer(Class<?> runtimeClass, TypeBinding binding) {
    return Stream.of(binding.getType().rawClass(), runtimeClass)
        .filter(binding.getBindingCache().getJsonMapper()::hasDeserializer)
        .findFirst()
        .map(mappedType -> new JacksonSerializer(binding, runtimeClass, mappedType))
        .orElse(null);
  }

  @Override
  public void write(Object value, Encoder out) {
    if (out.isFieldsOnly()) {
      binding.getFieldSerializer(runtimeClass).write(value, out);
      return;
    }
    byte[] fieldSnapshot = binding.getBindingCache().createSnapshot(value, binding);
    byte[] json = toLosslessJson(value, fieldSnapshot);
    if (json != null) {
      out.writeUnsigned(TypeTag.JSON);
      out.writeString(name);
      out.writeBytes(json);
      return;
    }
    // If the whole value is serializable by fields, nested values need no JSON round trip.
    out.setFieldsOnly(fieldSnapshot != null);
    binding.getFieldSerializer(runtimeClass).write(value, out);
    out.setFieldsOnly(false);
  }

  @SuppressWarnings("ReferenceEquality")
  private byte @Nullable [] toLosslessJson(Object value, byte @Nullable [] fieldSnapshot) {
    JsonMapperAdapter mapper = binding.getBindingCache().getJsonMapper();
    try {
      byte[] json = mapper.write(value, mappedType);
      Object copy = mapper.read(json, mappedType);
      boolean isLossless =
          fieldSnapshot == null
              ? value.equals(copy)
              : value == copy
                  || Arrays.equals(
                      fieldSnapshot, binding.getBindingCache().createSnapshot(copy, binding));
      return isLossless ? json : null;
    } catch (IOException | RuntimeException _) {
      return null;
    }
  }

  static Object read(TypeBinding binding, Decoder in) {
    Class<?> type = binding.requireClass(in.readString());
    JsonMapperAdapter mapper = binding.getBindingCache().getJsonMapper();
    if (!mapper.hasDeserializer(type)) {
      throw new SerializationException(
          "the application's mapper has no deserializer for " + type.getName());
    }
    try {
      return requireNonNull(
          mapper.read(in.readBytes(), TypeResolver.CODEC.resolveSubclass(binding.getType(), type)));
    } catch (IOException e) {
      throw SerializationException.wrap(e);
    }
  }
}
