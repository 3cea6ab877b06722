package dev.idempotency.internal.execution;

import dev.idempotency.internal.request.IdempotentRequest;
import dev.idempotency.spi.Claim;

/** How far an {@link Acquisition} has come. */
sealed interface KeyState {

  KeyState UNREGISTERED = new Unregistered();
  KeyState CLAIMABLE = new Claimable(false);
  KeyState UNGUARDED = new Unguarded();

  /** The call is not registered as this JVM's leader for the key. */
  record Unregistered() implements KeyState {}

  /**
   * The call is the leader, and sends a claim next.
   *
   * @param wasContended whether its previous claim was {@link Contended}
   */
  record Claimable(boolean wasContended) implements KeyState {}

  /** The claim has won, so the call executes. */
  record Owned(OwnedClaim claim) implements KeyState {}

  /** The store is unavailable, and {@code on-store-failure=proceed} lets the call execute. */
  record Unguarded() implements KeyState {}

  /** The record is not running, and determines what the call gets. */
  record Recorded(RecordSnapshot record) implements KeyState {}

  /** The call gets {@code exception}, unless it may proceed unguarded. */
  record Failed(RuntimeException exception) implements KeyState {}

  /** Another call has the key, so this one waits. */
  sealed interface InProgress extends KeyState {}

  /** A call in this JVM is the leader. It may be claiming, waiting or executing. */
  record LedByLocalCall(InFlightCall leader) implements InProgress {}

  /**
   * A call in another JVM has a live lease.
   *
   * @param unsuccessfulClaim the claim that found the lease
   * @param lockedByOuterTransaction whether that claim may have locked the record until the
   *     caller's transaction completes
   */
  record RunningRemotely(
      RecordSnapshot record, Claim unsuccessfulClaim, boolean lockedByOuterTransaction)
      implements InProgress {

    /** Returns the state of {@code request}, given that this is the state of its marker. */
    RunningRemotely forRequest(IdempotentRequest request) {
      Claim sent = unsuccessfulClaim;
      return new RunningRemotely(
          new RecordSnapshot(request.hash(), record.owner(), record.outcome(), true),
          new Claim(
              request.id(),
              request.hash(),
              sent.owner(),
              sent.status(),
              sent.lease(),
              sent.ttl(),
              sent.traceId()),
          lockedByOuterTransaction);
    }
  }

  /**
   * The claim must be sent again: an uncommitted write locks the record, the database aborted the
   * claim's own transaction, or the record is an unconfirmed claim that is being released.
   */
  record Contended() implements InProgress {}
}
