package dev.idempotency.redis;

import dev.idempotency.spi.Claim;
import dev.idempotency.spi.RecordId;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * The stored values of this instance's recent claims, which a compare-and-set completion needs. The
 * cache is direct-mapped, so a claim that is never completed leaks no memory. A miss or a stale
 * entry only makes the completion use the script.
 */
final class ClaimValueCache {

  private static final int CAPACITY = 4096;

  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  private record CachedValue(RecordId id, long owner, byte[] value) {}

  private final AtomicReferenceArray<@Nullable CachedValue> entries =
      new AtomicReferenceArray<>(CAPACITY);

  void put(Claim claim, byte[] value) {
    entries.set(getIndex(claim.id()), new CachedValue(claim.id(), claim.owner(), value));
  }

  byte @Nullable [] remove(RecordId id, long owner) {
    int index = getIndex(id);
    CachedValue entry = entries.get(index);
    if (entry == null || entry.owner() != owner || !entry.id().equals(id)) {
      return null;
    }
    entries.compareAndSet(index, entry, null);
    return entry.value();
  }

  private static int getIndex(RecordId id) {
    return Math.floorMod(id.hashCode(), CAPACITY);
  }
}
