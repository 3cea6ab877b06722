package dev.idempotency.scenarios;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.JsonDeserializer;
import com.fasterxml.jackson.databind.module.SimpleModule;
import com.fasterxml.jackson.databind.ser.std.ToStringSerializer;
import java.io.IOException;

/** The application's module, for Jackson 2. */
final class FilterModule extends SimpleModule {

  FilterModule() {
    addSerializer(Filter.class, ToStringSerializer.instance);
    addDeserializer(
        Filter.class,
        new JsonDeserializer<>() {
          @Override
          public Filter deserialize(JsonParser parser, DeserializationContext context)
              throws IOException {
            return new Filter(parser.getText());
          }
        });
  }
}
