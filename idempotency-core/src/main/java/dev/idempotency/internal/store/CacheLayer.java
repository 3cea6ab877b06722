package dev.idempotency.internal.store;

import dev.idempotency.spi.IdempotencyStore;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.StoreConfigurationException;
import dev.idempotency.spi.StoredRecord;
import dev.idempotency.spi.TransactionalStore;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/** One cache of a store's final records, and the writer that fills it. */
public final class CacheLayer implements AutoCloseable {

  private final RecordCache cache;
  private final AsyncCacheWriter writer;

  private CacheLayer(IdempotencyStore store, RecordCache cache) {
    store.asTransactional().ifPresent(CacheLayer::checkCacheable);
    this.cache = cache;
    this.writer = new AsyncCacheWriter(store, cache);
  }

  private static void checkCacheable(TransactionalStore store) {
    if (store.isRoutingDataSource()) {
      throw new StoreConfigurationException(
          "A cache in front of a routing DataSource could replay one route's result on another.",
          "Set idempotency.store=jdbc and idempotency.local-cache.enabled=false.",
          null);
    }
    Optional<String> reason = store.getLeaseUnsupportedReason();
    if (reason.isPresent()) {
      throw new StoreConfigurationException(
          "A cache is filled over the connections for leased calls, and there are none.",
          reason.get(),
          null);
    }
  }

  /** Caches the records of {@code store} in {@code cacheStore}, which needs a short timeout. */
  public static CacheLayer createShared(IdempotencyStore store, IdempotencyStore cacheStore) {
    return new CacheLayer(store, new StoreBackedRecordCache(cacheStore));
  }

  /**
   * Caches the records of {@code store} in this JVM. Requires Caffeine.
   *
   * @param ttl how long a copy is kept, and so how long a key that another instance has forgotten
   *     may still replay here
   */
  public static CacheLayer createLocal(IdempotencyStore store, long maxBytes, Duration ttl) {
    return new CacheLayer(store, new CaffeineRecordCache(maxBytes, ttl));
  }

  boolean isLocal() {
    return cache.isLocal();
  }

  /** Returns the cached records; none while the cache is unavailable. */
  List<Optional<StoredRecord>> find(List<RecordId> ids) {
    try {
      if (writer.isCacheAvailable()) {
        return cache.find(ids);
      }
    } catch (RuntimeException e) {
      writer.onCacheFailure(e);
    }
    return Collections.nCopies(ids.size(), Optional.empty());
  }

  void load(RecordId id, int outcomeBytes) {
    writer.scheduleLoad(id, outcomeBytes);
  }

  void put(RecordId id, StoredRecord record, long sentAt) {
    writer.schedulePut(id, record, sentAt);
  }

  void evict(RecordId id) {
    writer.evict(id);
  }

  /** Stops the writer. The stores stay open. */
  @Override
  public void close() {
    writer.close();
  }
}
