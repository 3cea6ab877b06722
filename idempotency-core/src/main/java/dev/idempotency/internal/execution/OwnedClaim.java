package dev.idempotency.internal.execution;

import dev.idempotency.internal.request.IdempotentRequest;
import dev.idempotency.internal.store.Lease;
import dev.idempotency.spi.Claim;
import org.jspecify.annotations.Nullable;

/**
 * A claim that has won.
 *
 * @param resumed whether an earlier attempt has bound, or may have bound, the key to this request
 * @param sentAt the {@link System#nanoTime} before the claim was sent
 * @param lease null for a claim in a transaction
 */
record OwnedClaim(
    IdempotentRequest request,
    Claim claim,
    int attempt,
    boolean resumed,
    long sentAt,
    InFlightCall inFlightCall,
    @Nullable Lease lease) {

  /** Whether this is the claim of a call's {@linkplain Version1Markers version 1 id}. */
  boolean isMarker() {
    return Version1Markers.isMarker(claim.requestHash());
  }
}
