package dev.idempotency.internal.execution;

import static java.util.Objects.requireNonNull;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.Mode;
import dev.idempotency.StoreFailureException;
import dev.idempotency.StoreUnavailableException;
import dev.idempotency.internal.Invocable;
import dev.idempotency.internal.transaction.TransactionHandle;
import dev.idempotency.internal.transaction.TransactionProvider;
import dev.idempotency.spi.ReactiveTransactionalStore;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One pass through the {@link InvocationChain}: claims keys, and executes the method for those that
 * are selected. An operation that is always leased claims before the chain, so a duplicate opens no
 * transaction. Any other claims in the inner interceptor, where the method's transaction is known.
 */
@SuppressWarnings("ReferenceEquality") // Transactions and exceptions are compared by identity.
final class ClaimRound implements InvocationChain.InnerInterceptor {

  /** The part of a round that differs between a single call and a batch. */
  interface Participant {

    /** Returns the acquisitions to execute, after each has its claim's result. May be empty. */
    List<Acquisition> selectForExecution(List<Acquisition> acquisitions);

    /** Invokes {@code method}, and ends a handle for each of {@code selected}. */
    @Nullable Object execute(ClaimRound round, List<Acquisition> selected, Invocable method)
        throws Throwable;
  }

  /** The round has invoked the method, and the chain has returned {@code result}. */
  record Executed(@Nullable Object result) {}

  private enum Phase {
    UNCLAIMED,
    /** No acquisition was selected. Their states tell why. */
    SKIPPED,
    SELECTED,
    EXECUTING
  }

  private final OperationContext operation;
  private final @Nullable TransactionHandle outerTransaction;
  private final List<Acquisition> acquisitions;
  private final Participant participant;
  private Phase phase = Phase.UNCLAIMED;
  private ClaimSender sender;
  private List<Acquisition> selected = List.of();

  /** The exception that the caller gets even if the rollback throws another. */
  private @Nullable Throwable primaryFailure;

  ClaimRound(
      OperationContext operation,
      @Nullable TransactionHandle outerTransaction,
      List<Acquisition> acquisitions,
      Participant participant) {
    this.operation = operation;
    this.outerTransaction = outerTransaction;
    this.acquisitions = acquisitions;
    this.participant = participant;
    this.sender = new ClaimSender.Leased(operation);
  }

  /** Returns empty if the method was not invoked because no acquisition was selected. */
  Optional<Executed> run(InvocationChain chain) throws Throwable {
    try {
      if (operation.transactionalStore == null && !claimAndSelect()) {
        return Optional.empty();
      }
      Object result = chain.proceed(this);
      return phase == Phase.SKIPPED ? Optional.empty() : Optional.of(new Executed(result));
    } catch (RuntimeException e) {
      if (phase == Phase.SKIPPED) {
        return Optional.empty(); // The transaction had no effect, so its failure is irrelevant.
      }
      if (primaryFailure == null || primaryFailure == e) {
        throw e;
      }
      primaryFailure.addSuppressed(e);
      throw primaryFailure;
    } finally {
      if (phase == Phase.SELECTED) {
        createHandle(selected).releaseUnexecuted(); // The chain failed before the method.
      }
    }
  }

  @Override
  public @Nullable Object intercept(Invocable method) throws Throwable {
    TransactionProvider transactions = operation.transactions;
    if (transactions.isJoinedTransactionCompleted()) {
      return transactions.executeInNewTransaction(() -> claimAndExecute(method));
    }
    if (!needsNewTransaction()) {
      return claimAndExecute(method);
    }
    if (operation.transactionalStore instanceof ReactiveTransactionalStore) {
      throw new IdempotencyConfigurationException(
          "%s has mode=TRANSACTIONAL, but its reactive transaction is read-only or nested with that of another manager."
              .formatted(operation.settings.name),
          "Call it in one writable transaction on the store's database, or use another mode.");
    }
    return transactions.executeInNewTransaction(() -> {
      requireNonNull(operation.transactionalStore).enforceCurrentRoute();
      return claimAndExecute(method);
    });
  }

  private boolean needsNewTransaction() {
    return operation.settings.mode == Mode.TRANSACTIONAL && joinCurrentTransaction().isEmpty();
  }

  private @Nullable Object claimAndExecute(Invocable method) throws Throwable {
    try {
      if (phase == Phase.UNCLAIMED) {
        sender = joinCurrentTransaction().orElse(sender);
        if (!claimAndSelect()) {
          return null;
        }
      }
      phase = Phase.EXECUTING;
      return participant.execute(this, selected, method);
    } catch (StoreUnavailableException | StoreFailureException e) {
      primaryFailure = e;
      throw e;
    }
  }

  private Optional<ClaimSender> joinCurrentTransaction() {
    TransactionHandle transaction = operation.transactions.getCurrentTransaction();
    return transaction == null || operation.transactionalStore == null
        ? Optional.empty()
        : transaction
            .join(operation.transactionalStore)
            .map(session ->
                new ClaimSender.Transactional(
                    operation, transaction, session, transaction == outerTransaction));
  }

  /** Claims the keys, releases those that are not selected, and returns whether any is. */
  boolean claimAndSelect() {
    List<Acquisition> claimable = Acquisition.selectClaimable(acquisitions);
    if (!claimable.isEmpty() && claim(claimable) == ClaimSender.TransactionState.ROLLBACK_ONLY) {
      claimable.forEach(Acquisition::removeUnusedMarker); // The rollback removes the records.
      phase = Phase.SKIPPED;
      return false;
    }
    selected = participant.selectForExecution(acquisitions);
    phase = Phase.SELECTED; // If the release throws, run() must still end the selected claims.
    if (selected.size() < acquisitions.size()) {
      releaseUnselected();
    }
    releaseUnusedMarkers(claimable);
    phase = selected.isEmpty() ? Phase.SKIPPED : Phase.SELECTED;
    return !selected.isEmpty();
  }

  private ClaimSender.TransactionState claim(List<Acquisition> claimable) {
    for (Acquisition acquisition : claimable) {
      if (acquisition.getRequest().version1Id() != null) {
        return Version1Markers.claimWithMarkers(sender, claimable);
      }
    }
    return sender.claim(claimable);
  }

  private void releaseUnusedMarkers(List<Acquisition> claimed) {
    List<OwnedClaim> markers = new ArrayList<>();
    for (Acquisition acquisition : claimed) {
      OwnedClaim marker = acquisition.removeUnusedMarker();
      if (marker != null) {
        markers.add(marker);
      }
    }
    if (!markers.isEmpty()) {
      sender.createHandle(markers, outerTransaction).release();
    }
  }

  private void releaseUnselected() {
    Set<Acquisition> kept = new HashSet<>(selected);
    List<Acquisition> unselected =
        acquisitions.stream()
            .filter(each -> each.getState() instanceof KeyState.Owned && !kept.contains(each))
            .toList();
    createHandle(unselected).release();
    unselected.forEach(Acquisition::reset);
  }

  /** Returns the handle for the claims that {@code owners} have won in this round. */
  ClaimHandle createHandle(List<Acquisition> owners) {
    List<OwnedClaim> claims = new ArrayList<>(owners.size());
    for (Acquisition owner : owners) {
      if (owner.getState() instanceof KeyState.Owned(OwnedClaim claim)) {
        claims.add(claim);
        if (owner.getMarker() != null) {
          claims.add(owner.getMarker());
        }
      }
    }
    return claims.isEmpty()
        ? new UnguardedClaimHandle(operation)
        : sender.createHandle(claims, outerTransaction);
  }

  /** Marks {@code transaction} rollback-only, and has the caller get {@code failure} for it. */
  void setRollbackOnly(TransactionHandle transaction, Throwable failure) {
    primaryFailure = failure;
    transaction.setRollbackOnly(failure);
  }
}
