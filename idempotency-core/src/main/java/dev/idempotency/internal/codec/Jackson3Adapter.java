package dev.idempotency.internal.codec;

import dev.idempotency.internal.reflect.ResolvedType;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JavaType;
import tools.jackson.databind.ObjectMapper;
import tools.jackson.databind.deser.AbstractDeserializer;
import tools.jackson.databind.deser.bean.BeanDeserializerBase;
import tools.jackson.databind.deser.impl.UnsupportedTypeDeserializer;
import tools.jackson.databind.deser.jdk.CollectionDeserializer;
import tools.jackson.databind.deser.jdk.MapDeserializer;
import tools.jackson.databind.deser.std.DelegatingDeserializer;

final class Jackson3Adapter extends JsonMapperAdapter {

  private final ObjectMapper mapper;

  Jackson3Adapter(Object mapper) {
    this.mapper = (ObjectMapper) mapper;
  }

  @Override
  boolean hasDedicatedDeserializer(Class<?> type) {
    try {
      Object deserializer =
          mapper
              ._deserializationContext()
              .findNonContextualValueDeserializer(mapper.constructType(type));
      return Stream.of(
              BeanDeserializerBase.class,
              AbstractDeserializer.class,
              DelegatingDeserializer.class,
              CollectionDeserializer.class,
              MapDeserializer.class,
              UnsupportedTypeDeserializer.class)
          .noneMatch(generic -> generic.isInstance(deserializer));
    } catch (JacksonException | IllegalArgumentException _) {
      return false;
    }
  }

  @Override
  byte[] write(Object value, ResolvedType type) {
    return mapper.writerFor(toJavaType(type)).writeValueAsBytes(value);
  }

  @Override
  @Nullable Object read(byte[] json, ResolvedType type) {
    return mapper.readValue(json, toJavaType(type));
  }

  private JavaType toJavaType(ResolvedType type) {
    JavaType[] arguments = type.arguments().stream().map(this::toJavaType).toArray(JavaType[]::new);
    return arguments.length == 0 || type.rawClass().isArray()
        ? mapper.constructType(type.rawClass())
        : mapper.getTypeFactory().constructParametricType(type.rawClass(), arguments);
  }
}
