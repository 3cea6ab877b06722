package dev.idempotency.internal.execution;

import static java.util.Objects.requireNonNull;

import dev.idempotency.LeaseLostException;
import dev.idempotency.UnstorableResultException;
import dev.idempotency.internal.store.Lease;
import dev.idempotency.internal.transaction.CompletionStatus;
import dev.idempotency.internal.transaction.TransactionHandle;
import dev.idempotency.internal.transaction.TransactionListener;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoredRecord;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A leased claim. An outcome that depends on the method's transaction is written when the method
 * has ended and that transaction has completed; for an asynchronous method these come in either
 * order. Any other outcome is written as soon as the method has ended.
 */
@SuppressWarnings("ReferenceEquality") // Transactions are compared by identity.
final class LeasedClaimHandle extends ClaimHandle {

  private static final Logger log = LoggerFactory.getLogger(LeasedClaimHandle.class);

  private final @Nullable TransactionHandle outerTransaction;
  private final AtomicBoolean written = new AtomicBoolean();
  private volatile @Nullable TransactionBinding binding;

  LeasedClaimHandle(
      OperationContext operation,
      List<OwnedClaim> claims,
      @Nullable TransactionHandle outerTransaction) {
    super(operation, claims);
    this.outerTransaction = outerTransaction;
  }

  @Override
  void bindToTransaction() {
    TransactionHandle transaction = operation.transactions.getCurrentTransaction();
    TransactionBinding current = transaction == null ? null : new TransactionBinding(transaction);
    binding = current;
    if (current != null) {
      current.transaction.addListener(current);
    }
  }

  @Override
  @Nullable TransactionHandle getBoundTransaction() {
    TransactionBinding current = binding;
    return current == null ? null : current.transaction;
  }

  @Override
  void recordOutcome(Outcome outcome) {
    TransactionBinding current = binding;
    if (current == null || outcome.releasesKey()) {
      write(outcome);
    } else {
      publishUncommitted(current.transaction, outcome);
      current.writeAfterCompletion(outcome, getRollbackOutcome());
    }
  }

  @Override
  void recordFailure(Throwable failure, @Nullable Outcome replayable) {
    if (replayable == null && operation.settings.isHold()) {
      write(
          isInstanceOfAny(failure, operation.settings.retryFor) ? Outcome.RELEASED : Outcome.HELD);
      return;
    }
    Outcome onRollback = replayable != null ? replayable : Outcome.RELEASED;
    TransactionBinding current = binding;
    // Without a boundary of its own, the method counts as rolled back whatever its caller does.
    if (current == null
        || (current.transaction == outerTransaction && !operation.transactions.isDeclared())) {
      write(onRollback);
      return;
    }
    Outcome onCommit = replayable != null ? replayable : Outcome.SPENT;
    if (replayable != null || !operation.transactions.rollsBackOn(failure)) {
      publishUncommitted(current.transaction, onCommit);
    }
    current.writeAfterCompletion(onCommit, onRollback);
  }

  private Outcome getRollbackOutcome() {
    return operation.settings.isHold() ? Outcome.HELD : Outcome.RELEASED;
  }

  @Override
  Outcome handleUnstorableResult(UnstorableResultException exception) {
    log.error(
        "The call with {} took effect, but its result cannot be stored for duplicates",
        claims.getFirst().claim().id(),
        exception);
    return Outcome.SPENT;
  }

  @Override
  void releaseUnexecuted() {
    write(Outcome.RELEASED);
  }

  private void write(Outcome requested) {
    if (written.compareAndSet(false, true)) {
      Outcome outcome = preserveBinding(requested);
      recordedStatus = outcome.releasesKey() ? null : outcome.status();
      long sentAt = System.nanoTime();
      List<Completion> completions = outcome.toCompletions(claims, operation.settings.ttl);
      List<Ack> acks = operation.client.complete(completions);
      for (int i = 0; i < claims.size(); i++) {
        if (outcome.releasesKey()) {
          onReleaseResult(claims.get(i), completions.get(i), acks.get(i));
        } else if (acks.get(i) == Ack.DONE) {
          stopRenewalAndEndCall(claims.get(i), outcome.toSnapshot(claims.get(i).claim()));
          if (!operation.isStep && !claims.get(i).isMarker()) {
            operation
                .client
                .getCaches()
                .put(claims.get(i).claim(), claims.get(i).attempt(), completions.get(i), sentAt);
          }
          endStepsOf(claims.get(i), outcome.status());
        } else {
          retryInBackground(claims.get(i), completions.get(i), acks.get(i));
        }
      }
    }
  }

  private void onReleaseResult(OwnedClaim owned, Completion completion, Ack ack) {
    endStepsOf(owned, completion.status());
    if (ack == Ack.AGAIN && completion.status() == RecordStatus.RUNNING) {
      operation.client.getCompletionRetries().add(owned.claim(), completion, () -> {}, () -> {});
    } else if (ack == Ack.AGAIN) {
      operation.client.getClaimReleases().add(owned.claim());
    } else if (ack == Ack.LOST) {
      reportLeaseLost(owned);
    }
    stopRenewalAndEndCall(owned, null);
  }

  /** Until the store confirms, the call keeps its lease and serves the duplicates in this JVM. */
  private void retryInBackground(OwnedClaim owned, Completion completion, Ack ack) {
    Claim claim = owned.claim();
    if (ack == Ack.LOST) {
      stopRenewalAndEndCall(owned, null);
    }
    Completion queued =
        operation
            .client
            .getCompletionRetries()
            .add(
                claim,
                completion,
                () -> {
                  stopRenewalAndEndCall(owned, null);
                  endStepsByStoredStatus(owned);
                },
                () -> reportLeaseLost(owned));
    owned
        .inFlightCall()
        .publishEnded(new Outcome(queued.status(), queued.outcome()).toSnapshot(claim), null);
  }

  /** The completion was resent, so only the store knows whether it was applied or discarded. */
  private void endStepsByStoredStatus(OwnedClaim owned) {
    if (hasSteps() && !owned.isMarker()) {
      RecordId id = owned.claim().id();
      RecordStatus status = null;
      try {
        status = operation.client.find(id).map(StoredRecord::status).orElse(null);
      } catch (RuntimeException e) {
        log.debug("Could not read {} after its completion", id, e);
      }
      endSteps(status);
    }
  }

  private void endStepsOf(OwnedClaim owned, RecordStatus status) {
    if (!owned.isMarker()) {
      endSteps(status);
    }
  }

  private void reportLeaseLost(OwnedClaim owned) {
    if (!owned.isMarker()) {
      operation.listener.onLeaseLost(owned.claim().id(), owned.attempt());
    }
  }

  private void stopRenewalAndEndCall(OwnedClaim owned, @Nullable RecordSnapshot record) {
    operation.client.getLeaseRenewer().stopRenewing(requireNonNull(owned.lease()));
    operation.inFlightCalls.end(owned.inFlightCall(), record);
  }

  private List<Lease> findUnreliableLeases() {
    return claims.stream()
        .map(owned -> requireNonNull(owned.lease()))
        .filter(Lease::isLostOrNearExpiry)
        .toList();
  }

  /** The transaction in which the method ran. */
  private final class TransactionBinding implements TransactionListener {

    final TransactionHandle transaction;
    private final CompletableFuture<CompletionStatus> completion = new CompletableFuture<>();

    TransactionBinding(TransactionHandle transaction) {
      this.transaction = transaction;
    }

    /** Prevents a commit after another attempt may have taken over. None does so under HOLD. */
    @Override
    public void beforeCommit() {
      List<Lease> unreliable =
          written.get() || operation.settings.isHold() ? List.of() : findUnreliableLeases();
      if (!unreliable.isEmpty()) {
        operation.client.getLeaseRenewer().renew(unreliable);
        if (!findUnreliableLeases().isEmpty()) {
          throw new LeaseLostException(
              "The lease on %s has expired, so another attempt may have run. This attempt is rolled back; retry it."
                  .formatted(claims.getFirst().claim().id()));
        }
      }
    }

    @Override
    public void afterCompletion(CompletionStatus status) {
      completion.complete(status);
    }

    void writeAfterCompletion(Outcome onCommit, Outcome onRollback) {
      var _ =
          completion.thenAccept(status -> {
            if (status == CompletionStatus.COMMITTED) {
              write(onCommit);
            } else if (status == CompletionStatus.ROLLED_BACK || !onRollback.releasesKey()) {
              write(onRollback);
            } else {
              // The commit may have succeeded, so the lease is left to expire as after a crash.
              claims.forEach(owned -> stopRenewalAndEndCall(owned, null));
              endSteps(null);
            }
          });
    }
  }
}
