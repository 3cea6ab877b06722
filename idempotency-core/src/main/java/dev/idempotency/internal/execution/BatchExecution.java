package dev.idempotency.internal.execution;

import dev.idempotency.internal.Invocable;
import dev.idempotency.internal.transaction.TransactionHandle;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One invocation of a batch's method, through which the method can report partial progress. */
@SuppressWarnings("ReferenceEquality") // Transactions are compared by identity.
public final class BatchExecution {

  private final ClaimRound round;
  private final List<Acquisition> acquisitions;
  private final BatchItems items;
  private final BitSet unprocessed = new BitSet();
  private int processedCount;

  BatchExecution(ClaimRound round, List<Acquisition> acquisitions, BatchItems items) {
    this.round = round;
    this.acquisitions = acquisitions;
    this.items = items;
    this.processedCount = acquisitions.size();
  }

  /** Returns the indexes, in the original list, of the items that the method is to process. */
  public List<Integer> getItemIndexes() {
    return acquisitions.stream().map(items::indexOf).toList();
  }

  /** Reports that the method has processed only the first {@code count} of its items. */
  public void setProcessedCount(int count) {
    processedCount = Math.min(Objects.checkIndex(count, acquisitions.size() + 1), processedCount);
  }

  /** Reports that the method has skipped its item at {@code index}. */
  public void markUnprocessed(int index) {
    unprocessed.set(Objects.checkIndex(index, acquisitions.size()));
  }

  List<Acquisition> getAcquisitions() {
    return acquisitions;
  }

  void invoke(
      Invocable method,
      @Nullable TransactionHandle transaction,
      @Nullable TransactionHandle outerTransaction)
      throws Throwable {
    try {
      CallContext.invokeWith(null, method);
    } catch (Throwable failure) {
      onError(failure, transaction, outerTransaction);
      throw failure;
    }
    unprocessed.set(processedCount, acquisitions.size());
    List<Acquisition> processed =
        IntStream.range(0, acquisitions.size())
            .filter(index -> !unprocessed.get(index))
            .mapToObj(acquisitions::get)
            .toList();
    try {
      beginHandle(processed).onBatchResult();
    } finally {
      if (!unprocessed.isEmpty()) {
        round.createHandle(unprocessed.stream().mapToObj(acquisitions::get).toList()).release();
        items.truncateAt(acquisitions.get(unprocessed.nextSetBit(0)), null);
      }
    }
  }

  private void onError(
      Throwable failure,
      @Nullable TransactionHandle transaction,
      @Nullable TransactionHandle outerTransaction) {
    boolean partial = processedCount < acquisitions.size();
    // A commit could include the writes of the failed item, so a transaction must roll back.
    int keptCount = partial && transaction == null ? processedCount : 0;
    beginHandle(acquisitions.subList(0, keptCount)).onBatchResult();
    acquisitions.subList(0, keptCount).forEach(items::markProcessed);
    beginHandle(acquisitions.subList(keptCount, acquisitions.size())).onError(failure);
    if (transaction != null) {
      round.setRollbackOnly(transaction, failure);
    }
    if (partial && (transaction == null || transaction != outerTransaction)) {
      items.truncateAt(acquisitions.get(processedCount), failure);
    }
  }

  private ClaimHandle beginHandle(List<Acquisition> owners) {
    ClaimHandle handle = round.createHandle(owners);
    handle.begin();
    return handle;
  }
}
