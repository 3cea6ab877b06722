package dev.idempotency.internal.codec;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Stores an {@code Optional} as its value or null. */
final class OptionalSerializer {

  private OptionalSerializer() {}

  static @Nullable ValueSerializer findSerializer(Class<?> type, TypeBinding binding) {
    if (type != Optional.class) {
      return null;
    }
    return (value, out) -> {
      out.writeUnsigned(TypeTag.OPTIONAL);
      out.writeValue(((Optional<?>) value).orElse(null), binding.getElementBinding());
    };
  }

  static Object read(TypeBinding binding, Decoder in) {
    return Optional.ofNullable(in.readValue(binding.getElementBinding()));
  }
}
