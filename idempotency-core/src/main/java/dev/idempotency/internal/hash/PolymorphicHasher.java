package dev.idempotency.internal.hash;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Hashes the values of one declared type by dispatching on their runtime class. */
final class PolymorphicHasher implements ValueHasher {

  private final Map<Class<?>, ValueHasher> hashersByClass = new ConcurrentHashMap<>();
  private final Function<Class<?>, ValueHasher> hasherFactory;

  /**
   * Inline cache for the first runtime class. Unsynchronized, because every entry is immutable and
   * valid.
   */
  private @Nullable CacheEntry firstEntry;

  PolymorphicHasher(Function<Class<?>, ValueHasher> hasherFactory) {
    this.hasherFactory = hasherFactory;
  }

  @Override
  public void write(@Nullable Object value, HashContext context) {
    switch (value) {
      case String text -> context.getWriter().writeTag(HashTag.STRING).writeText(text);
      case Integer number -> context.getWriter().writeTag(HashTag.INT).writeSigned(number);
      case null -> context.getWriter().writeTag(HashTag.NULL);
      default -> {
        CacheEntry entry = firstEntry;
        Class<?> type = value.getClass();
        ValueHasher hasher = entry != null && entry.type == type ? entry.hasher : getHasher(type);
        hasher.write(value, context);
      }
    }
  }

  private ValueHasher getHasher(Class<?> type) {
    ValueHasher hasher = hashersByClass.get(type);
    if (hasher == null) {
      hasher = hashersByClass.computeIfAbsent(type, hasherFactory);
      if (firstEntry == null) {
        firstEntry = new CacheEntry(type, hasher);
      }
    }
    return hasher;
  }

  private record CacheEntry(Class<?> type, ValueHasher hasher) {}
}
