package dev.idempotency.internal.execution;

import static java.util.Objects.requireNonNull;

import dev.idempotency.IdempotencyException;
import dev.idempotency.StoreUnavailableException;
import dev.idempotency.internal.request.IdempotentRequest;
import dev.idempotency.internal.store.CacheChain;
import dev.idempotency.internal.store.Lease;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoredRecord;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One call's progress toward owning its key or finding its record. Each method is one transition of
 * its {@link KeyState}; {@link SingleInvocation} and {@link BatchInvocation} drive them.
 */
final class Acquisition {

  private static final Logger log = LoggerFactory.getLogger(Acquisition.class);

  private final OperationContext operation;
  private final DuplicateWaiter waiter;
  private IdempotentRequest request;
  private KeyState state = KeyState.UNREGISTERED;
  private boolean releasedStoppedRecord;

  /** Set from the registration as leader until that is ended or passed to an {@link OwnedClaim}. */
  private @Nullable InFlightCall inFlightCall;

  /** The claim of the request's version 1 id, from the current round. */
  private @Nullable OwnedClaim marker;

  Acquisition(OperationContext operation, IdempotentRequest request, DuplicateWaiter waiter) {
    this.operation = operation;
    this.request = request;
    this.waiter = waiter;
  }

  IdempotentRequest getRequest() {
    return request;
  }

  KeyState getState() {
    return state;
  }

  @Nullable OwnedClaim getMarker() {
    return marker;
  }

  static List<Acquisition> selectClaimable(List<Acquisition> acquisitions) {
    List<Acquisition> claimable = new ArrayList<>(acquisitions);
    claimable.removeIf(acquisition -> !(acquisition.state instanceof KeyState.Claimable));
    return claimable;
  }

  /** Skips the store for each acquisition whose record is cached. */
  static void applyCachedRecords(OperationContext operation, List<Acquisition> acquisitions) {
    CacheChain caches = operation.client.getCaches();
    if (!caches.isEmpty() && !operation.isStep) {
      Map<RecordId, StoredRecord> hits =
          caches.find(acquisitions.stream().map(each -> each.request.id()).toList());
      for (Acquisition acquisition : acquisitions) {
        StoredRecord record = hits.get(acquisition.request.id());
        if (record != null) {
          acquisition.state = new KeyState.Recorded(RecordSnapshot.of(record));
        }
      }
    }
  }

  /** Becomes the leader for the key, or finds the call that is. */
  void register() {
    InFlightCall call = new InFlightCall(request.id());
    InFlightCall leader = operation.inFlightCalls.register(call);
    inFlightCall = leader == null ? call : null;
    state = leader == null ? KeyState.CLAIMABLE : new KeyState.LedByLocalCall(leader);
  }

  void switchToVersion1Id() {
    RecordId version1Id = requireNonNull(request.version1Id());
    request = request.withIds(version1Id, version1Id);
    reset();
  }

  /** Returns an acquisition of a further record, which needs no registration as this call leads. */
  Acquisition createCompanion(IdempotentRequest otherRequest) {
    Acquisition created = new Acquisition(operation, otherRequest, waiter);
    created.state = state;
    created.inFlightCall = new InFlightCall(otherRequest.id());
    return created;
  }

  void setMarker(OwnedClaim marker) {
    this.marker = marker;
  }

  /** Applies the store's result for {@code claim}, which was sent at {@code sentAt}. */
  void applyClaimResult(Claim claim, ClaimResult result, long sentAt, boolean inOuterTransaction) {
    if (result instanceof ClaimResult.Won won) {
      state = new KeyState.Owned(takeOwnership(claim, won, sentAt));
      return;
    }
    setClaimState(
        result instanceof ClaimResult.Found(StoredRecord record)
            ? classifyRecord(claim, record, inOuterTransaction)
            : DuplicateResolver.classify(claim, result, inOuterTransaction));
  }

  void setClaimState(KeyState newState) {
    state = newState;
    if (state instanceof KeyState.InProgress) {
      requireNonNull(inFlightCall)
          .publishWaiting(
              state instanceof KeyState.RunningRemotely running ? running.record() : null);
    }
  }

  private OwnedClaim takeOwnership(Claim claim, ClaimResult.Won won, long sentAt) {
    InFlightCall call = requireNonNull(inFlightCall);
    inFlightCall = null;
    OwnedClaim ownedMarker = marker;
    Lease lease =
        claim.lease() == null
            ? null
            : operation
                .client
                .getLeaseRenewer()
                .startRenewing(claim, sentAt, () -> onRevoked(call, ownedMarker));
    call.publishRunning(claim);
    if (won.tookOver() && !Version1Markers.isMarker(claim.requestHash())) {
      try {
        operation.listener.onTakeover(claim.id(), won.attempt());
      } catch (RuntimeException | Error e) {
        // An exception here would leave the claim with no handle to end it.
        log.error("A listener failed on the takeover of {}", claim.id(), e);
      }
    }
    boolean resumed = releasedStoppedRecord || won.resumed() || won.tookOver();
    return new OwnedClaim(request, claim, won.attempt(), resumed, sentAt, call, lease);
  }

  /** Fails the call before its method, because the lease that it has just won is unusable. */
  void abandonClaim() {
    OwnedClaim owned = ((KeyState.Owned) state).claim();
    operation.client.getLeaseRenewer().stopRenewing(requireNonNull(owned.lease()));
    operation.client.getClaimReleases().add(owned.claim());
    operation.inFlightCalls.end(owned.inFlightCall(), null);
    fail(
        StoreExceptions.forRefusal(
            request.id(), "its claim was confirmed late, and the lease could not be renewed"));
  }

  /** A marker that is still renewed would block the next attempt. */
  private void onRevoked(InFlightCall call, @Nullable OwnedClaim ownedMarker) {
    operation.inFlightCalls.end(call, null);
    if (ownedMarker != null) {
      operation.client.getLeaseRenewer().stopRenewing(requireNonNull(ownedMarker.lease()));
      operation.client.getClaimReleases().add(ownedMarker.claim());
    }
  }

  private KeyState classifyRecord(Claim claim, StoredRecord record, boolean inOuterTransaction) {
    if (record.status().isFinal()) {
      operation.loadIntoCaches(claim.id(), record.outcome().length);
    } else if (operation.client.getClaimReleases().isPending(claim.id(), record.owner())) {
      return new KeyState.Contended(); // An unconfirmed claim of this JVM, which is being released.
    } else if (claim.status() == RecordStatus.HELD
        && Outcome.isStopped(record)
        && request.matches(record.requestHash())) {
      return releaseStoppedRecord(record);
    } else if (isAbandonedVersion1Claim(claim, record)) {
      request = request.withHash(record.requestHash());
      return KeyState.CLAIMABLE;
    }
    return DuplicateResolver.classify(claim, new ClaimResult.Found(record), inOuterTransaction);
  }

  /** A {@code HOLD} claim takes over only a released record. */
  private KeyState releaseStoppedRecord(StoredRecord record) {
    releasedStoppedRecord = true;
    Completion release =
        Outcome.RELEASED.toCompletion(request.id(), record.owner(), operation.settings.ttl);
    return operation.client.complete(List.of(release)).contains(Ack.DONE)
        ? KeyState.CLAIMABLE
        : new KeyState.Contended();
  }

  /** The store lets only a claim with an equal hash take over, so the next claim must adopt it. */
  private boolean isAbandonedVersion1Claim(Claim claim, StoredRecord record) {
    return record.status() == RecordStatus.RUNNING
        && !record.leaseAlive()
        && claim.status() != RecordStatus.HELD
        && !record.yieldsTo(claim)
        && request.matches(record.requestHash());
  }

  void fail(RuntimeException exception) {
    state = new KeyState.Failed(exception);
  }

  /**
   * Waits for the call that has the key, for one poll interval if it is in another JVM.
   *
   * @throws IdempotencyException if the call may not wait, or has waited for {@code maxWait}
   */
  void await(KeyState.InProgress other) {
    switch (other) {
      case KeyState.LedByLocalCall(InFlightCall leader) ->
          state = waiter.awaitLeader(request, leader);
      case KeyState.Contended _ -> {
        waiter.sleepUntilNextPoll(request, true);
        state = new KeyState.Claimable(true);
      }
      case KeyState.RunningRemotely running -> {
        operation.duplicateResolver.rejectMismatchOrDuplicate(request, running.record());
        if (running.lockedByOuterTransaction()) {
          // The other call could not complete its record while this transaction waits.
          throw DuplicateWaiter.createInProgress(request, "is running outside a transaction");
        }
        waiter.sleepUntilNextPoll(request, false);
        pollRecord(running.unsuccessfulClaim());
      }
    }
  }

  /**
   * A leased call polls with a read. A transactional call must claim again, because a read outside
   * its transaction may see another table.
   */
  private void pollRecord(Claim unsuccessfulClaim) {
    state = KeyState.CLAIMABLE;
    if (unsuccessfulClaim.lease() != null) {
      try {
        operation
            .client
            .find(request.id())
            .filter(record -> !record.yieldsTo(unsuccessfulClaim))
            .ifPresent(record ->
                applyClaimResult(unsuccessfulClaim, new ClaimResult.Found(record), 0, false));
      } catch (RuntimeException e) {
        fail(StoreExceptions.translate(request.id(), e));
      }
    }
  }

  /** Lets the call execute without a claim if {@code on-store-failure} allows it, or throws. */
  void proceedOrThrow(KeyState.Failed failed) {
    if (!(failed.exception() instanceof StoreUnavailableException)
        || !operation.settings.proceedOnStoreFailure
        || !waiter.mayProceedUnguarded()) {
      throw failed.exception();
    }
    waiter.logUnguardedOnce(failed.exception());
    endLeadership();
    state = KeyState.UNGUARDED;
  }

  /** Ends the call's leadership, if it has not won, and passes what it found to its duplicates. */
  void endLeadership() {
    InFlightCall call = inFlightCall;
    if (call == null) {
      return;
    }
    inFlightCall = null;
    operation.inFlightCalls.unregister(call);
    switch (state) {
      // An abandoned claim that does not yield to this request may yield to a duplicate's.
      case KeyState.Recorded(RecordSnapshot record)
          when record.outcome().status() != RecordStatus.RUNNING ->
          call.publishEnded(record, null);
      case KeyState.Failed(StoreUnavailableException failure) -> call.publishEnded(null, failure);
      default -> call.publishEnded(null, null);
    }
  }

  /** Gives up and returns the marker, if the call has one but does not own its key. */
  @Nullable OwnedClaim removeUnusedMarker() {
    if (state instanceof KeyState.Owned) {
      return null;
    }
    OwnedClaim unused = marker;
    marker = null;
    return unused;
  }

  /** Starts again, unless the call is unguarded. A claim that it owned must have ended. */
  void reset() {
    marker = null;
    endLeadership();
    if (!(state instanceof KeyState.Unguarded)) {
      state = KeyState.UNREGISTERED;
    }
  }
}
