package dev.idempotency.internal.codec;

import java.util.AbstractMap.SimpleEntry;
import java.util.AbstractMap.SimpleImmutableEntry;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Stores a JDK {@code Map.Entry} as its key and value, and replays it as a {@link SimpleEntry}. */
final class MapEntrySerializer {

  private MapEntrySerializer() {}

  static @Nullable ValueSerializer findSerializer(Class<?> type, TypeBinding binding) {
    if (!Map.Entry.class.isAssignableFrom(type)
        || !JdkSuperclass.isJdk(type)
        || binding.getType().rawClass() == SimpleImmutableEntry.class) {
      return null;
    }
    return (value, out) -> {
      Map.Entry<?, ?> entry = (Map.Entry<?, ?>) value;
      out.writeUnsigned(TypeTag.ENTRY);
      out.writeValue(entry.getKey(), binding.getKeyBinding());
      out.writeValue(entry.getValue(), binding.getValueBinding());
    };
  }

  static Object read(TypeBinding binding, Decoder in) {
    return new SimpleEntry<>(
        in.readValue(binding.getKeyBinding()), in.readValue(binding.getValueBinding()));
  }
}
