package dev.idempotency.internal.execution;

import static java.util.Objects.requireNonNullElse;

import dev.idempotency.UnstorableResultException;
import dev.idempotency.internal.store.StoreClient;
import dev.idempotency.internal.transaction.CompletionStatus;
import dev.idempotency.internal.transaction.TransactionHandle;
import dev.idempotency.internal.transaction.TransactionListener;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.PermanentStoreException;
import dev.idempotency.spi.TransactionalStore;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A claim in the transaction that has the method's effect. Used on that transaction's thread. */
final class TransactionalClaimHandle extends ClaimHandle implements TransactionListener {

  private static final Logger log = LoggerFactory.getLogger(TransactionalClaimHandle.class);

  private static final long MAX_TTL_DRIFT_NANOS = 1_000_000_000;

  private final TransactionHandle transaction;
  private final TransactionalStore.Session session;
  private long writtenAt;

  /** What the record says if the transaction commits. */
  private @Nullable Outcome outcome;

  /** The outcome if a completion statement has written it, rather than the claim implying it. */
  private @Nullable Outcome confirmedOutcome;

  private @Nullable Outcome replayableFailure;

  TransactionalClaimHandle(
      OperationContext operation,
      List<OwnedClaim> claims,
      TransactionHandle transaction,
      TransactionalStore.Session session) {
    super(operation, claims);
    this.transaction = transaction;
    this.session = session;
    this.writtenAt = claims.getFirst().sentAt();
  }

  @Override
  void bindToTransaction() {
    transaction.addListener(this);
  }

  @Override
  TransactionHandle getBoundTransaction() {
    return transaction;
  }

  @Override
  void recordOutcome(Outcome newOutcome) {
    try {
      write(preserveBinding(newOutcome));
    } finally {
      if (newOutcome.releasesKey()) {
        endInFlightCalls(null);
      }
    }
  }

  @Override
  void recordFailure(Throwable failure, @Nullable Outcome replayable) {
    replayableFailure = replayable;
    if (operation.transactions.rollsBackOn(failure)) {
      transaction.setRollbackOnly(failure);
      if (replayable != null) {
        publishUncommitted(transaction, replayable);
      }
      return;
    }
    try {
      write(replayable == null ? Outcome.SPENT : replayable);
    } catch (RuntimeException e) {
      e.addSuppressed(failure);
      throw e;
    }
  }

  @Override
  Outcome handleUnstorableResult(UnstorableResultException exception) {
    transaction.setRollbackOnly(exception);
    throw exception;
  }

  /** Only a store failure comes between the claim and the method, and that rolls the claim back. */
  @Override
  void releaseUnexecuted() {
    endInFlightCalls(null);
  }

  private void write(Outcome newOutcome) {
    Claim claim = claims.getFirst().claim();
    boolean impliedByClaim =
        newOutcome.status() == claim.status()
            && newOutcome.bytes().length == 0
            && !operation.mayReserveKeys()
            && !hasSteps();
    outcome = newOutcome;
    recordedStatus = newOutcome.releasesKey() ? null : newOutcome.status();
    if ((!impliedByClaim || needsTtlRefresh()) && !transaction.isRollbackOnly()) {
      try {
        sendCompletions(newOutcome, claims);
        confirmedOutcome = newOutcome;
      } catch (RuntimeException e) {
        transaction.setRollbackOnly(e);
        throw StoreExceptions.translate(claim.id(), e);
      }
    }
    publishUncommitted(transaction, newOutcome);
  }

  /** Returns true if more than min({@code ttl} / 100, 1 s) has elapsed since {@code writtenAt}. */
  private boolean needsTtlRefresh() {
    Duration ttl = operation.settings.ttl;
    return ttl != null
        && System.nanoTime() - writtenAt > Math.min(ttl.toNanos() / 100, MAX_TTL_DRIFT_NANOS);
  }

  private void sendCompletions(Outcome newOutcome, List<OwnedClaim> owned) {
    writtenAt = System.nanoTime();
    List<Completion> completions = newOutcome.toCompletions(owned, operation.settings.ttl);
    // A reserved key is completed by a request of its own.
    List<List<Completion>> parts =
        completions.size() > 1 && operation.mayReserveKeys()
            ? completions.stream().map(List::of).toList()
            : StoreClient.partition(completions);
    for (List<Completion> part : parts) {
      List<Ack> acks = operation.client.invokeTimed("complete", session::complete, part);
      if (acks.contains(Ack.REJECTED)) {
        throw new PermanentStoreException(
            "The store rejected an outcome of %d bytes".formatted(newOutcome.bytes().length), null);
      }
      if (!acks.stream().allMatch(Ack.DONE::equals)) {
        throw new IllegalStateException(
            "The completion matched no row with owner_token=%d; the database may have rolled back the transaction"
                .formatted(part.getFirst().owner()));
      }
    }
  }

  @Override
  public void beforeCommit() {
    if (outcome != null && !outcome.releasesKey() && needsTtlRefresh()) {
      write(outcome);
    } else if (confirmedOutcome == null && operation.mayReserveKeys()) {
      write(requireNonNullElse(outcome, Outcome.SPENT)); // A reserved key has no record yet.
    }
  }

  @Override
  public void afterCompletion(CompletionStatus status) {
    Outcome failure = replayableFailure;
    if (status != CompletionStatus.COMMITTED) {
      confirmedOutcome = null;
    }
    if (status == CompletionStatus.ROLLED_BACK) {
      recordedStatus = failure == null ? null : failure.status();
      if (failure != null || hasBoundKey()) {
        transaction.runAfterCompletion(
            () -> writeAfterRollback(requireNonNullElse(failure, Outcome.STOPPED)));
      }
    }
    endSteps(confirmedOutcome == null ? null : confirmedOutcome.status());
    // Only a later statement proves the commit: PostgreSQL reports success for an aborted one.
    endInFlightCalls(confirmedOutcome);
    if (status != CompletionStatus.ROLLED_BACK || failure != null) {
      int outcomeBytes = confirmedOutcome == null ? 0 : confirmedOutcome.bytes().length;
      claims.forEach(owned -> operation.loadIntoCaches(owned.claim().id(), outcomeBytes));
    }
  }

  private void writeAfterRollback(Outcome failure) {
    Claim claim = claims.getFirst().claim();
    try {
      session.executeAfterCompletion(() -> {
        for (OwnedClaim owned : claims.reversed()) { // The marker is locked first.
          if (session.claim(List.of(owned.claim())).getFirst() instanceof ClaimResult.Won) {
            sendCompletions(failure, List.of(owned));
            confirmedOutcome = owned.isMarker() ? null : failure;
          }
        }
      });
    } catch (RuntimeException e) {
      confirmedOutcome = null;
      log.warn("The failure of {} was not recorded, so a retry will run", claim.id(), e);
    }
  }

  private void endInFlightCalls(@Nullable Outcome stored) {
    claims.forEach(owned ->
        operation.inFlightCalls.end(
            owned.inFlightCall(), stored == null ? null : stored.toSnapshot(owned.claim())));
  }
}
