package dev.idempotency.internal.codec;

import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Serializes Spring's {@code LinkedCaseInsensitiveMap}, which is used for query rows and HTTP
 * headers. A plain map would be equal to it, but would return different results from {@code get}.
 */
final class CaseInsensitiveMapSerializer {

  private static final String NAME = "org.springframework.util.LinkedCaseInsensitiveMap";

  private CaseInsensitiveMapSerializer() {}

  static @Nullable ValueSerializer findSerializer(Class<?> type, TypeBinding binding) {
    if (!type.getName().equals(NAME)) {
      return null;
    }
    return (value, out) -> {
      out.writeUnsigned(TypeTag.CASE_INSENSITIVE_MAP);
      try {
        ScalarEncodings.writeLocale((Locale) type.getMethod("getLocale").invoke(value), out);
      } catch (ReflectiveOperationException e) {
        throw SerializationException.wrap(e);
      }
      CollectionType.writeEntries((Map<?, ?>) value, binding, out);
    };
  }

  static Object read(TypeBinding binding, Decoder in) {
    try {
      Class<?> type =
          Class.forName(NAME, true, binding.getBindingCache().getAllowlist().getClassLoader());
      Object map = type.getConstructor(Locale.class).newInstance(ScalarEncodings.readLocale(in));
      return CollectionType.readEntries(map, binding, in);
    } catch (ReflectiveOperationException e) {
      throw SerializationException.wrap(e);
    }
  }
}
