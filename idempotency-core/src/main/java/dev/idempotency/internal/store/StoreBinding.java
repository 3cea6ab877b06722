package dev.idempotency.internal.store;

import dev.idempotency.spi.IdempotencyStore;
import java.util.List;
import java.util.stream.Stream;

/**
 * A store and the caches in front of it.
 *
 * @param caches in the order in which they are read
 */
public record StoreBinding(IdempotencyStore store, List<CacheLayer> caches) {

  /** Returns the binding of a store that has no cache. */
  public static StoreBinding of(IdempotencyStore store) {
    return new StoreBinding(store, List.of());
  }

  /** Returns this binding with {@code cache} in front of its other caches. */
  public StoreBinding withCache(CacheLayer cache) {
    return new StoreBinding(store, Stream.concat(Stream.of(cache), caches.stream()).toList());
  }
}
