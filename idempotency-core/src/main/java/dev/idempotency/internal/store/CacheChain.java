package dev.idempotency.internal.store;

import dev.idempotency.StoreUnavailableException;
import dev.idempotency.internal.observation.IdempotencyListener;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.StoredRecord;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The caches in front of one store. They hold only final records that have committed, and never
 * decide whether a call executes, so a cache may be flushed or fail at any time.
 */
public final class CacheChain {

  private final List<CacheLayer> layers;
  private final IdempotencyListener listener;

  CacheChain(List<CacheLayer> layers, IdempotencyListener listener) {
    this.layers = layers;
    this.listener = listener;
  }

  public boolean isEmpty() {
    return layers.isEmpty();
  }

  /** Returns the cached records among {@code ids}. Never throws. */
  public Map<RecordId, StoredRecord> find(List<RecordId> ids) {
    Map<RecordId, StoredRecord> hits = new HashMap<>();
    List<RecordId> remaining = ids;
    for (int depth = 0; depth < layers.size() && !remaining.isEmpty(); depth++) {
      List<Optional<StoredRecord>> copies = read(layers.get(depth), remaining);
      List<RecordId> misses = new ArrayList<>();
      for (int i = 0; i < remaining.size(); i++) {
        RecordId id = remaining.get(i);
        StoredRecord copy = copies.get(i).orElse(null);
        if (copy == null || !copy.status().isFinal()) {
          misses.add(id);
        } else {
          hits.put(id, copy);
          layers.subList(0, depth).forEach(layer -> layer.load(id, copy.outcome().length));
        }
      }
      remaining = misses;
    }
    return hits;
  }

  private List<Optional<StoredRecord>> read(CacheLayer layer, List<RecordId> ids) {
    if (layer.isLocal()) {
      return layer.find(ids);
    }
    long start = System.nanoTime();
    List<Optional<StoredRecord>> copies = layer.find(ids);
    listener.onStoreRequest("cache", System.nanoTime() - start);
    return copies;
  }

  /** Caches the record that the store has confirmed for a completion sent at {@code sentAt}. */
  public void put(Claim claim, int attempt, Completion completion, long sentAt) {
    if (!isEmpty()) {
      StoredRecord record =
          new StoredRecord(
              completion.status(),
              claim.requestHash(),
              claim.owner(),
              attempt,
              false,
              Instant.now(),
              completion.ttl(),
              claim.traceId(),
              completion.outcome());
      layers.forEach(layer -> layer.put(claim.id(), record, sentAt));
    }
  }

  /** Schedules a read of the record from the store, to be cached if it is final. */
  public void load(RecordId id, int outcomeBytes) {
    layers.forEach(layer -> layer.load(id, outcomeBytes));
  }

  /** Removes the record's copies. */
  public void evict(RecordId id) {
    try {
      layers.forEach(layer -> layer.evict(id));
    } catch (RuntimeException e) {
      throw new StoreUnavailableException(
          "The cache is unavailable and may still replay %s. Repeat the request.".formatted(id), e);
    }
  }
}
