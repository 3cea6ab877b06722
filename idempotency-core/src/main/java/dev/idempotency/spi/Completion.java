package dev.idempotency.spi;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The end of a claim. A completion with the status {@code RELEASED} frees the key.
 *
 * @param owner the claim's token
 * @param outcome the bytes to store; may be empty
 * @param ttl how long from now the record is kept; null for no expiry
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared, and not copied on the hot path.
public record Completion(
    RecordId id, long owner, RecordStatus status, byte[] outcome, @Nullable Duration ttl) {}
