package dev.idempotency.internal.store;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Expiry;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.StoredRecord;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A cache in this JVM's heap. */
final class CaffeineRecordCache implements RecordCache {

  /** The size of an entry without its scope, key and outcome. */
  private static final int ENTRY_OVERHEAD_BYTES = 400;

  private final Cache<RecordId, StoredRecord> cache;

  CaffeineRecordCache(long maxBytes, Duration ttl) {
    this.cache =
        Caffeine.newBuilder()
            .maximumWeight(maxBytes)
            .weigher(CaffeineRecordCache::estimateBytes)
            .expireAfter(
                Expiry.<RecordId, StoredRecord>writing(
                    (_, record) -> RecordCache.getTtl(record, ttl)))
            .executor(Runnable::run)
            .build();
  }

  private static int estimateBytes(RecordId id, StoredRecord record) {
    return ENTRY_OVERHEAD_BYTES
        + 2 * (id.scope().length() + id.key().length())
        + record.outcome().length;
  }

  @Override
  public boolean isLocal() {
    return true;
  }

  @Override
  public List<Optional<StoredRecord>> find(List<RecordId> ids) {
    return ids.stream().map(id -> Optional.ofNullable(cache.getIfPresent(id))).toList();
  }

  @Override
  public void put(Map<RecordId, StoredRecord> records) {
    cache.putAll(records);
  }

  @Override
  public void evict(RecordId id) {
    cache.invalidate(id);
  }
}
