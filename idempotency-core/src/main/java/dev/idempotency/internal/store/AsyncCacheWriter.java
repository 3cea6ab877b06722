package dev.idempotency.internal.store;

import dev.idempotency.spi.IdempotencyStore;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.StoredRecord;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Fills a cache in the background, with records that the store has confirmed or returned. So the
 * cache never holds an uncommitted record, and no call waits for a cache write. After a failure the
 * cache is bypassed until a probe succeeds.
 */
final class AsyncCacheWriter implements AutoCloseable {

  private static final Logger log = LoggerFactory.getLogger(AsyncCacheWriter.class);

  private static final int QUEUE_CAPACITY = 10_000;
  private static final int MAX_BATCH_SIZE = 256;
  private static final int MAX_BATCH_BYTES = 4 << 20;
  private static final long LINGER_MILLIS = 25;
  private static final long PROBE_INTERVAL_MILLIS = 500;
  private static final List<RecordId> PROBE = List.of(new RecordId("probe", "", "probe"));

  /** A copy expires this much before its record, to allow for the latency of its write. */
  private static final Duration EXPIRY_MARGIN = Duration.ofSeconds(1);

  /** A larger record is not queued but read again, which bounds the queue's memory. */
  private static final int MAX_QUEUED_OUTCOME_BYTES = 2048;

  /** An older record is read again, because another instance may have forgotten it since. */
  private static final long MAX_QUEUED_NANOS = 100_000_000;

  /**
   * @param record the record as of {@code sentAt}, or null to read it from the store
   */
  private record PendingWrite(
      RecordId id, int outcomeBytes, @Nullable StoredRecord record, long sentAt) {}

  private final IdempotencyStore store;
  private final RecordCache cache;
  private final BlockingQueue<PendingWrite> queue = new ArrayBlockingQueue<>(QUEUE_CAPACITY);
  private final Thread thread;
  private long lastEvictionAt = System.nanoTime();
  private volatile boolean cacheAvailable = true;
  private volatile boolean closed;

  AsyncCacheWriter(IdempotencyStore store, RecordCache cache) {
    this.store = store;
    this.cache = cache;
    this.thread =
        Thread.ofVirtual()
            .name("idempotency-cache")
            .inheritInheritableThreadLocals(false)
            .start(this::processQueue);
  }

  /** If the queue is full, the record is cached at a later replay. */
  void scheduleLoad(RecordId id, int outcomeBytes) {
    enqueue(new PendingWrite(id, outcomeBytes, null, 0));
  }

  void schedulePut(RecordId id, StoredRecord record, long sentAt) {
    int bytes = record.outcome().length;
    enqueue(new PendingWrite(id, bytes, bytes <= MAX_QUEUED_OUTCOME_BYTES ? record : null, sentAt));
  }

  private void enqueue(PendingWrite write) {
    if (cacheAvailable) {
      var _ = queue.offer(write);
    }
  }

  /** Waits for the batch that is being written, which may have been read before the eviction. */
  synchronized void evict(RecordId id) {
    lastEvictionAt = System.nanoTime();
    cache.evict(id);
  }

  boolean isCacheAvailable() {
    return cacheAvailable;
  }

  void onCacheFailure(RuntimeException failure) {
    if (cacheAvailable) {
      cacheAvailable = false;
      log.warn("Bypassing the record cache until it responds again: {}", failure.toString());
    }
  }

  private void processQueue() {
    try {
      while (!closed) {
        PendingWrite first = queue.poll(PROBE_INTERVAL_MILLIS, TimeUnit.MILLISECONDS);
        if (!cacheAvailable) {
          queue.clear();
          probeCache();
        } else if (first != null) {
          Thread.sleep(queue.size() < MAX_BATCH_SIZE ? LINGER_MILLIS : 0);
          writeBatch(takeBatch(first));
        }
      }
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
    }
  }

  private void probeCache() {
    try {
      cache.find(PROBE);
      cacheAvailable = true;
      log.info("The record cache is available again");
    } catch (RuntimeException e) {
      log.debug("The record cache is still unavailable", e);
    }
  }

  private Collection<PendingWrite> takeBatch(PendingWrite first) {
    Map<RecordId, PendingWrite> batch = new HashMap<>();
    long bytes = 0;
    for (PendingWrite next = first; next != null; ) {
      batch.put(next.id, next);
      bytes += next.outcomeBytes;
      next = batch.size() < MAX_BATCH_SIZE && bytes < MAX_BATCH_BYTES ? queue.poll() : null;
    }
    return batch.values();
  }

  private synchronized void writeBatch(Collection<PendingWrite> batch) {
    Map<RecordId, StoredRecord> current = new HashMap<>();
    List<RecordId> idsToRead = new ArrayList<>();
    long now = System.nanoTime();
    for (PendingWrite write : batch) {
      long ageNanos = now - write.sentAt;
      if (write.record != null
          && ageNanos < MAX_QUEUED_NANOS
          && write.sentAt - lastEvictionAt > 0) {
        addIfCacheable(write.id, write.record, ageNanos, current);
      } else {
        idsToRead.add(write.id);
      }
    }
    try {
      putAll(current); // Before the read, during which these records would become stale.
      putAll(idsToRead.isEmpty() ? Map.of() : readFromStore(idsToRead));
    } catch (RuntimeException e) {
      onCacheFailure(e);
    }
  }

  private void putAll(Map<RecordId, StoredRecord> records) {
    if (!records.isEmpty()) {
      cache.put(records);
    }
  }

  private Map<RecordId, StoredRecord> readFromStore(List<RecordId> ids) {
    Map<RecordId, StoredRecord> cacheable = new HashMap<>();
    long start = System.nanoTime();
    try {
      List<Optional<StoredRecord>> records = store.find(ids);
      long ageNanos = System.nanoTime() - start;
      for (int i = 0; i < ids.size(); i++) {
        RecordId id = ids.get(i);
        records.get(i).ifPresent(record -> addIfCacheable(id, record, ageNanos, cacheable));
      }
    } catch (RuntimeException e) {
      log.debug("Could not read {} records for the cache", ids.size(), e);
    }
    return cacheable;
  }

  private static void addIfCacheable(
      RecordId id, StoredRecord record, long ageNanos, Map<RecordId, StoredRecord> target) {
    Duration ttl = record.expiresIn();
    Duration remaining = ttl == null ? null : ttl.minus(EXPIRY_MARGIN).minusNanos(ageNanos);
    if (record.status().isFinal() && (remaining == null || remaining.toMillis() > 0)) {
      target.put(id, record.withExpiresIn(remaining));
    }
  }

  @Override
  public void close() {
    closed = true;
    thread.interrupt();
    try {
      thread.join(Duration.ofSeconds(10));
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
    }
  }
}
