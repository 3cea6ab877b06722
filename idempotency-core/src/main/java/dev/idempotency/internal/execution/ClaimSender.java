package dev.idempotency.internal.execution;

import static java.util.Objects.requireNonNull;

import dev.idempotency.internal.store.Lease;
import dev.idempotency.internal.store.StoreClient;
import dev.idempotency.internal.transaction.TransactionHandle;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.TransactionAbortedException;
import dev.idempotency.spi.TransactionalStore;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Sends claims either as leases or in one transaction, and creates the handles of those that win.
 */
sealed interface ClaimSender {

  /** What sending claims has done to the transaction, if there is one. */
  enum TransactionState {
    USABLE,
    ROLLBACK_ONLY
  }

  /**
   * Claims the keys of {@code acquisitions}, and applies a result or a store failure to each.
   * Throws only if a failure has ended the caller's transaction, in which nothing more can be done.
   */
  TransactionState claim(List<Acquisition> acquisitions);

  /** Returns a handle for {@code claims}, which this sender has won. */
  ClaimHandle createHandle(List<OwnedClaim> claims, @Nullable TransactionHandle outerTransaction);

  /** Whether the previous claim of the first acquisition has met a lock. */
  private static boolean wasContended(List<Acquisition> acquisitions) {
    return acquisitions.getFirst().getState() instanceof KeyState.Claimable claimable
        && claimable.wasContended();
  }

  /** Sends leased claims, on the store's own connections. */
  record Leased(OperationContext operation) implements ClaimSender {

    @Override
    public TransactionState claim(List<Acquisition> acquisitions) {
      boolean wasContended = wasContended(acquisitions);
      List<Claim> allClaims = operation.createLeasedClaims(acquisitions);
      long startedAt = System.nanoTime();
      int index = 0;
      ClaimResult.Failed requestFailure = null;
      for (List<Claim> claims : StoreClient.partition(allClaims)) {
        long sentAt = System.nanoTime();
        // After one request has failed, the others would each wait for the timeout too.
        List<ClaimResult> results =
            requestFailure == null
                ? operation.client.claim(claims, wasContended)
                : Collections.nCopies(claims.size(), requestFailure);
        for (int i = 0; i < claims.size(); i++) {
          acquisitions.get(index++).applyClaimResult(claims.get(i), results.get(i), sentAt, false);
        }
        if (results.getFirst() instanceof ClaimResult.Failed failed
            && results.stream().allMatch(ClaimResult.Failed.class::isInstance)) {
          requestFailure = failed;
        }
      }
      if (System.nanoTime() - startedAt > operation.settings.lease.toNanos() / 3) {
        renewOrAbandon(acquisitions);
      }
      return TransactionState.USABLE;
    }

    /** After a slow response, another attempt may have taken a key over, or be about to. */
    private void renewOrAbandon(List<Acquisition> acquisitions) {
      Map<Acquisition, Lease> leases = new LinkedHashMap<>();
      for (Acquisition acquisition : acquisitions) {
        if (acquisition.getState() instanceof KeyState.Owned(OwnedClaim owned)) {
          leases.put(acquisition, requireNonNull(owned.lease()));
        }
      }
      if (leases.isEmpty()) {
        return;
      }
      long sentAt = System.nanoTime();
      operation.client.getLeaseRenewer().renew(List.copyOf(leases.values()));
      leases.forEach((acquisition, lease) -> {
        if (lease.isLostOrNearExpiry() && !lease.isRenewedSince(sentAt)) {
          acquisition.abandonClaim();
        }
      });
    }

    @Override
    public ClaimHandle createHandle(
        List<OwnedClaim> claims, @Nullable TransactionHandle outerTransaction) {
      return new LeasedClaimHandle(operation, claims, outerTransaction);
    }
  }

  /**
   * Sends claims in {@code transaction}. After a failure it marks the transaction rollback-only.
   *
   * @param isOuter whether the transaction is the caller's, and so cannot be run again
   */
  record Transactional(
      OperationContext operation,
      TransactionHandle transaction,
      TransactionalStore.Session session,
      boolean isOuter)
      implements ClaimSender {

    @Override
    public TransactionState claim(List<Acquisition> unordered) {
      List<Acquisition> acquisitions = sortForLocking(unordered);
      List<Claim> claims = operation.createTransactionalClaims(acquisitions);
      long sentAt = System.nanoTime();
      List<ClaimResult> results = new ArrayList<>(claims.size());
      boolean isNew = operation.isNewStep && !wasContended(acquisitions);
      try {
        for (List<Claim> part : StoreClient.partition(claims)) {
          results.addAll(operation.client.invokeTimed("claim", list -> send(list, isNew), part));
        }
      } catch (RuntimeException e) {
        transaction.setRollbackOnly(e);
        applyFailure(acquisitions, claims, e);
        return TransactionState.ROLLBACK_ONLY;
      }
      for (int i = 0; i < claims.size(); i++) {
        acquisitions.get(i).applyClaimResult(claims.get(i), results.get(i), sentAt, isOuter);
      }
      return TransactionState.USABLE;
    }

    private List<ClaimResult> send(List<Claim> claims, boolean isNew) {
      if (claims.size() > 1 || !operation.mayReserveKeys()) {
        return session.claim(claims);
      }
      Claim claim = claims.getFirst();
      return List.of(isNew ? session.reserveNew(claim) : session.reserve(claim));
    }

    /**
     * A store locks the records of one request in the order of their digests. Several requests must
     * follow that order too, or two transactions could deadlock.
     */
    private static List<Acquisition> sortForLocking(List<Acquisition> acquisitions) {
      return acquisitions.size() <= StoreClient.MAX_LIST_SIZE
          ? acquisitions
          : acquisitions.stream()
              .map(each -> Map.entry(each.getRequest().id().digest(), each))
              .sorted(Map.Entry.comparingByKey(Arrays::compareUnsigned))
              .map(Map.Entry::getValue)
              .toList();
    }

    private void applyFailure(
        List<Acquisition> acquisitions, List<Claim> claims, RuntimeException failure) {
      RecordId id = claims.getFirst().id();
      if (isOuter) {
        throw StoreExceptions.translate(id, failure);
      }
      // The transaction began with the claim, so after a conflict the next round can run it again.
      ClaimResult result =
          failure instanceof TransactionAbortedException
              ? new ClaimResult.Locked()
              : new ClaimResult.Failed(failure);
      for (int i = 0; i < claims.size(); i++) {
        acquisitions.get(i).applyClaimResult(claims.get(i), result, 0, false);
      }
    }

    @Override
    public ClaimHandle createHandle(
        List<OwnedClaim> claims, @Nullable TransactionHandle outerTransaction) {
      return new TransactionalClaimHandle(operation, claims, transaction, session);
    }
  }
}
