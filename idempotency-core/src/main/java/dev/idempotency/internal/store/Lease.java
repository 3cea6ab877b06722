package dev.idempotency.internal.store;

import static java.util.Objects.requireNonNull;

import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;

/** This JVM's knowledge of a leased claim that it owns. */
public final class Lease {

  final Claim claim;

  /** Called if the record turns out to be released or owned by another claim. */
  final Runnable onRevoked;

  private final long durationNanos;

  /** When the last confirmed claim or renewal was sent. The store's lease started no earlier. */
  private volatile long confirmedAt;

  private volatile boolean lost;

  Lease(Claim claim, long sentAt, Runnable onRevoked) {
    this.claim = claim;
    this.durationNanos = requireNonNull(claim.lease()).toNanos();
    this.confirmedAt = sentAt;
    this.onRevoked = onRevoked;
  }

  long getDurationNanos() {
    return durationNanos;
  }

  /** A renewal is due after a third of the lease, which leaves time for several to fail. */
  boolean isRenewalDue(long now) {
    return !lost && now - confirmedAt >= durationNanos / 3;
  }

  /** Whether the claim is lost, or less than a fifth of the lease remains. */
  public boolean isLostOrNearExpiry() {
    return lost || System.nanoTime() - confirmedAt >= durationNanos - durationNanos / 5;
  }

  /** Whether the store has confirmed a renewal that was sent at {@code time} or later. */
  public boolean isRenewedSince(long time) {
    return !lost && confirmedAt - time >= 0;
  }

  void onRenewalResult(Ack ack, long sentAt) {
    if (ack == Ack.DONE) {
      confirmedAt = sentAt;
    } else if (ack == Ack.LOST) {
      lost = true;
    }
  }
}
