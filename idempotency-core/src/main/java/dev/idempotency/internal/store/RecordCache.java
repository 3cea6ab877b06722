package dev.idempotency.internal.store;

import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.StoredRecord;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Holds copies of final records. It may drop any of them, and its methods may throw. */
interface RecordCache {

  /** Whether a read needs no round trip. */
  boolean isLocal();

  List<Optional<StoredRecord>> find(List<RecordId> ids);

  /** Stores each record for no longer than its {@code expiresIn}. */
  void put(Map<RecordId, StoredRecord> records);

  void evict(RecordId id);

  /** Returns the lesser of the record's {@code expiresIn} and {@code maxTtl}. */
  static Duration getTtl(StoredRecord record, Duration maxTtl) {
    Duration remaining = record.expiresIn();
    return remaining == null || remaining.compareTo(maxTtl) > 0 ? maxTtl : remaining;
  }
}
