package dev.idempotency.scenarios;

import tools.jackson.core.JsonParser;
import tools.jackson.databind.DeserializationContext;
import tools.jackson.databind.ValueDeserializer;
import tools.jackson.databind.module.SimpleModule;
import tools.jackson.databind.ser.std.ToStringSerializer;

/** The application's module, for Jackson 3. */
final class FilterModule extends SimpleModule {

  FilterModule() {
    addSerializer(Filter.class, ToStringSerializer.instance);
    addDeserializer(
        Filter.class,
        new ValueDeserializer<>() {
          @Override
          public Filter deserialize(JsonParser parser, DeserializationContext context) {
            return new Filter(parser.getString());
          }
        });
  }
}
