package dev.idempotency.internal.codec;

import dev.idempotency.internal.reflect.ResolvedType;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Creates and caches the bindings of one operation, one per declared type. */
final class TypeBindingCache {

  private final ClassAllowlist allowlist;
  private final JsonMapperAdapter jsonMapper;
  private final int maxBytes;
  private final Map<ResolvedType, TypeBinding> bindings = new ConcurrentHashMap<>();

  TypeBindingCache(ClassAllowlist allowlist, JsonMapperAdapter jsonMapper, int maxBytes) {
    this.allowlist = allowlist;
    this.jsonMapper = jsonMapper;
    this.maxBytes = maxBytes;
  }

  TypeBinding getBinding(ResolvedType type) {
    return bindings.computeIfAbsent(
        type, key -> new TypeBinding(this, key, List.of(key.rawClass())));
  }

  ClassAllowlist getAllowlist() {
    return allowlist;
  }

  JsonMapperAdapter getJsonMapper() {
    return jsonMapper;
  }

  /** Serializes {@code value} by fields for comparison, or returns null if that is not possible. */
  byte @Nullable [] createSnapshot(@Nullable Object value, TypeBinding binding) {
    return createSnapshot(out -> out.writeValue(value, binding));
  }

  byte @Nullable [] createSnapshot(Consumer<Encoder> writer) {
    Encoder out = new Encoder(maxBytes, null);
    out.setFieldsOnly(true);
    try {
      writer.accept(out);
      return out.toByteArray();
    } catch (SerializationException exception) {
      return null;
    }
  }
}
