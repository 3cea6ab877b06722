package dev.idempotency.spi;

import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A record that has not expired, as of one instant of the store's clock.
 *
 * @param attempt counts from 1
 * @param leaseAlive whether the claim is not completed and its lease has not expired
 * @param createdAt the time of the first attempt
 * @param expiresIn the remaining TTL; null for no expiry. Only {@link IdempotencyStore#find} must
 *     set it.
 * @param traceId the trace of the first attempt
 * @param outcome empty until a completion gives one
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared, and not copied on the hot path.
public record StoredRecord(
    RecordStatus status,
    byte[] requestHash,
    long owner,
    int attempt,
    boolean leaseAlive,
    Instant createdAt,
    @Nullable Duration expiresIn,
    @Nullable String traceId,
    byte[] outcome) {

  /** Whether the claim takes this record over as its next attempt. */
  public boolean yieldsTo(Claim claim) {
    return status == RecordStatus.RELEASED
        || (status == RecordStatus.RUNNING
            && !leaseAlive
            && claim.status() != RecordStatus.HELD
            && Arrays.equals(requestHash, claim.requestHash()));
  }

  /** Returns this record with another time to live. */
  public StoredRecord withExpiresIn(@Nullable Duration remaining) {
    return new StoredRecord(
        status, requestHash, owner, attempt, leaseAlive, createdAt, remaining, traceId, outcome);
  }
}
