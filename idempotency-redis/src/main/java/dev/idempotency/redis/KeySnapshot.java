package dev.idempotency.redis;

import dev.idempotency.spi.PermanentStoreException;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoredRecord;
import java.time.Duration;
import java.util.Optional;

/**
 * The state of one key at {@code serverMillis}.
 *
 * @param value empty if the key is absent or does not hold a string
 * @param ttlMillis the reply of {@code PTTL}: -2 if the key is absent, -1 if it has no expiry
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
record KeySnapshot(RecordId id, byte[] value, long ttlMillis, long serverMillis) {

  /** Returns the record, or throws {@link PermanentStoreException} if the value is invalid. */
  Optional<StoredRecord> toRecord() {
    if (ttlMillis == -2) {
      return Optional.empty();
    }
    StoredRecord record = RecordFormat.decode(value, serverMillis);
    if (record == null) {
      throw new PermanentStoreException(RecordFormat.describeInvalidValue(id, value), null);
    }
    return Optional.of(ttlMillis < 0 ? record : record.withExpiresIn(Duration.ofMillis(ttlMillis)));
  }

  /** Returns true for a valid {@code HELD} record with no expiry and no live lease. */
  boolean isHeld() {
    StoredRecord record = RecordFormat.decode(value, serverMillis);
    return record != null
        && record.status() == RecordStatus.HELD
        && !record.leaseAlive()
        && ttlMillis == -1;
  }
}
