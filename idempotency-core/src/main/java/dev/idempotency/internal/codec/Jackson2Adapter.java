package dev.idempotency.internal.codec;

import com.fasterxml.jackson.databind.JavaType;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.deser.AbstractDeserializer;
import com.fasterxml.jackson.databind.deser.BeanDeserializerBase;
import com.fasterxml.jackson.databind.deser.DefaultDeserializationContext;
import com.fasterxml.jackson.databind.deser.impl.UnsupportedTypeDeserializer;
import com.fasterxml.jackson.databind.deser.std.CollectionDeserializer;
import com.fasterxml.jackson.databind.deser.std.DelegatingDeserializer;
import com.fasterxml.jackson.databind.deser.std.MapDeserializer;
import dev.idempotency.internal.reflect.ResolvedType;
import java.io.IOException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

final class Jackson2Adapter extends JsonMapperAdapter {

  private final ObjectMapper mapper;

  Jackson2Adapter(Object mapper) {
    this.mapper = (ObjectMapper) mapper;
  }

  @Override
  boolean hasDedicatedDeserializer(Class<?> type) {
    try {
      Object deserializer =
          ((DefaultDeserializationContext) mapper.getDeserializationContext())
              .createDummyInstance(mapper.getDeserializationConfig())
              .findNonContextualValueDeserializer(mapper.constructType(type));
      return Stream.of(
              BeanDeserializerBase.class,
              AbstractDeserializer.class,
              DelegatingDeserializer.class,
              CollectionDeserializer.class,
              MapDeserializer.class,
              UnsupportedTypeDeserializer.class)
          .noneMatch(generic -> generic.isInstance(deserializer));
    } catch (JsonMappingException | IllegalArgumentException _) {
      return false;
    }
  }

  @Override
  byte[] write(Object value, ResolvedType type) throws IOException {
    return mapper.writerFor(toJavaType(type)).writeValueAsBytes(value);
  }

  @Override
  @Nullable Object read(byte[] json, ResolvedType type) throws IOException {
    return mapper.readValue(json, toJavaType(type));
  }

  private JavaType toJavaType(ResolvedType type) {
    JavaType[] arguments = type.arguments().stream().map(this::toJavaType).toArray(JavaType[]::new);
    return arguments.length == 0 || type.rawClass().isArray()
        ? mapper.constructType(type.rawClass())
        : mapper.getTypeFactory().constructParametricType(type.rawClass(), arguments);
  }
}
