package dev.idempotency.spi;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A request to own a key.
 *
 * @param requestHash 32 bytes
 * @param owner a token that no other claim of this key has
 * @param status {@code RUNNING} or {@code HELD} for a leased claim. A claim inside a transaction is
 *     visible only if that commits, so it carries the status that is true then.
 * @param lease the duration of the lease, from now; null inside a transaction
 * @param ttl how long from now the record is kept; null for no expiry
 * @param traceId the request's trace, in at most 64 ASCII characters
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared, and not copied on the hot path.
public record Claim(
    RecordId id,
    byte[] requestHash,
    long owner,
    RecordStatus status,
    @Nullable Duration lease,
    @Nullable Duration ttl,
    @Nullable String traceId) {}
