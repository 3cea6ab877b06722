package dev.idempotency.spring.internal.messaging;

import static java.util.Objects.requireNonNull;

import dev.idempotency.internal.Invocable;
import dev.idempotency.internal.execution.BatchInvocation;
import dev.idempotency.spring.internal.transaction.SpringTransactionProvider;
import java.util.BitSet;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The state of one delivery, a message or a batch, from a listener container to an idempotent
 * listener.
 *
 * <p>A delivery encloses the application's error handlers and retry advice, which enclose the
 * idempotency advice. If a message must be redelivered, that advice sets {@link #redelivery} and
 * returns normally, so that no error handler can discard or dead-letter the message. The listener's
 * acknowledgments are deferred until the delivery ends, after the commit.
 */
public abstract class DeliveryContext {

  protected static final int NONE = -1;

  private static final Logger log = LoggerFactory.getLogger(DeliveryContext.class);
  private static final ThreadLocal<@Nullable DeliveryContext> CURRENT = new ThreadLocal<>();

  /** The list argument of an {@code @IdempotentBatch} method, or null for a single item. */
  protected @Nullable List<?> items;

  /** The indexes of the items that were passed to the listener in its last invocation. */
  protected List<Integer> deliveredIndexes = List.of();

  /** The indexes in {@link #deliveredIndexes} of the items that the listener has rejected. */
  protected final BitSet rejectedIndexes = new BitSet();

  protected @Nullable RedeliveryException redelivery;

  /** Whether a rejection rolled back the listener's last run, including items that it accepted. */
  protected boolean acceptedItemsRolledBack;

  private final ConnectionLossLimit connectionLossLimit;

  /** The indexes in {@link #items} that the listener has rejected in any of its runs. */
  private final BitSet rejectedItems = new BitSet();

  private @Nullable SpringTransactionProvider transactions;
  private @Nullable BatchInvocation currentBatch;
  private @Nullable Throwable thrownByListener;

  protected DeliveryContext(ConnectionLossLimit connectionLossLimit) {
    this.connectionLossLimit = connectionLossLimit;
  }

  /** Executes a batch through the listener's advice chain. */
  @FunctionalInterface
  interface BatchExecutor {

    /** Calls {@link BatchInvocation#execute}. */
    void execute(BatchInvocation batch) throws Throwable;
  }

  /** The method of an {@code @IdempotentBatch} listener. */
  @FunctionalInterface
  interface BatchListener {

    /** Invokes the method with the items at {@code indexes}. */
    @Nullable Object invoke(List<Integer> indexes) throws Throwable;
  }

  /** Returns the reason for a required redelivery, or null. */
  public final @Nullable RedeliveryException getRedelivery() {
    return redelivery;
  }

  /**
   * Returns the delivery of this thread, or null if there is none or its listener is already
   * running.
   */
  static @Nullable DeliveryContext getCurrent() {
    return CURRENT.get();
  }

  /** Executes the call of an {@code @Idempotent} listener. */
  final @Nullable Object executeSingle(
      SpringTransactionProvider transactions, Invocable call, boolean mayReturnNull)
      throws Throwable {
    Object result = executeCall(transactions, null, call);
    if (redelivery != null && !mayReturnNull) {
      throw redelivery;
    }
    return result;
  }

  /**
   * Executes the call of an {@code @IdempotentBatch} listener. If a rejection rolls back items that
   * the listener accepted, it is invoked again without the rejected items. That is impossible
   * inside an enclosing transaction, which is rollback-only by then, so the broker redelivers those
   * items.
   */
  final void executeBatch(
      SpringTransactionProvider transactions,
      List<?> items,
      Supplier<BatchInvocation> batchFactory,
      BatchExecutor batchExecutor)
      throws Throwable {
    executeCall(
        transactions,
        items,
        () -> {
          do {
            acceptedItemsRolledBack = false;
            currentBatch = batchFactory.get();
            batchExecutor.execute(currentBatch);
          } while (acceptedItemsRolledBack && !transactions.hasOpenTransaction());
          return null;
        });
  }

  private @Nullable Object executeCall(
      SpringTransactionProvider transactions, @Nullable List<?> items, Invocable call)
      throws Throwable {
    if (redelivery != null) {
      return null;
    }
    this.transactions = transactions;
    this.items = items;
    deliveredIndexes = List.of();
    rejectedItems.clear();
    currentBatch = null;
    thrownByListener = null;
    CURRENT.remove(); // A nested call of another listener method is not part of this delivery.
    try {
      Object result = call.invoke();
      onResult(currentBatch == null ? 1 : currentBatch.getPosition());
      connectionLossLimit.reset(this::getMessageIds);
      return result;
    } catch (Throwable failure) {
      Throwable reported =
          onError(failure, currentBatch == null ? NONE : currentBatch.getPosition());
      if (!requiresRedelivery(failure, reported)) {
        throw reported;
      }
      requestRedelivery(failure);
      // Outer transaction advice sees a normal return, and would commit.
      transactions.setCurrentRollbackOnly();
      return null;
    } finally {
      CURRENT.set(this);
    }
  }

  /**
   * Classifies a failure outside the idempotency advice, such as one of outer transaction advice.
   */
  final void onOuterFailure(Throwable failure) {
    if (redelivery == null && requiresRedelivery(failure, failure)) {
      requestRedelivery(failure);
    }
  }

  private void requestRedelivery(Throwable failure) {
    log.warn("A message was not processed and will be redelivered: {}", failure.toString());
    redelivery = new RedeliveryException(failure);
  }

  private boolean requiresRedelivery(Throwable failure, Throwable reported) {
    // A failed rollback hides the exception that caused it.
    DeliveryFailureKind kind = DeliveryFailureKind.classify(failure, thrownByListener);
    if (kind == DeliveryFailureKind.CONNECTION_LOST
        && !deliveredIndexes.isEmpty()
        && connectionLossLimit.recordLoss(getMessageIds())) {
      ConnectionLossLimit.mark(reported);
      return false;
    }
    return kind != DeliveryFailureKind.APPLICATION;
  }

  /** Runs the method of an {@code @Idempotent} listener. */
  final @Nullable Object invokeListener(Invocable listener) throws Throwable {
    Object result = invokeListener(List.of(0), listener);
    acceptedItemsRolledBack = rollBackIfRejected();
    return result;
  }

  /** Runs the method of an {@code @IdempotentBatch} listener, and reports the unhandled items. */
  final @Nullable Object invokeListener(BatchInvocation batch, BatchListener listener)
      throws Throwable {
    List<Integer> unprocessedIndexes = batch.getExecution().getItemIndexes();
    List<Integer> indexes =
        unprocessedIndexes.stream().filter(index -> !rejectedItems.get(index)).toList();
    boolean rolledBack = !indexes.isEmpty() && invokeBatchListener(batch, indexes, listener);
    IntStream.range(0, unprocessedIndexes.size())
        .filter(i -> rolledBack || rejectedItems.get(unprocessedIndexes.get(i)))
        .forEach(batch.getExecution()::markUnprocessed);
    return null;
  }

  /** Returns whether a rejection has marked the listener's transaction rollback-only. */
  private boolean invokeBatchListener(
      BatchInvocation batch, List<Integer> indexes, BatchListener listener) throws Throwable {
    try {
      invokeListener(indexes, () -> listener.invoke(indexes));
    } catch (Throwable failure) {
      int failedIndex = getFailedIndex(failure);
      if (failedIndex != NONE) {
        batch
            .getExecution()
            .setProcessedCount(
                batch.getExecution().getItemIndexes().indexOf(indexes.get(failedIndex)));
      }
      throw failure;
    }
    rejectedIndexes.stream().map(indexes::get).forEach(rejectedItems::set);
    boolean rolledBack = rollBackIfRejected();
    acceptedItemsRolledBack = rolledBack && rejectedIndexes.cardinality() < indexes.size();
    return rolledBack;
  }

  private @Nullable Object invokeListener(List<Integer> indexes, Invocable listener)
      throws Throwable {
    deliveredIndexes = indexes;
    rejectedIndexes.clear();
    beforeListener();
    try {
      return listener.invoke();
    } catch (Throwable failure) {
      thrownByListener = failure;
      throw failure;
    }
  }

  /** Rolls back the writes for a rejected message, which its next delivery would repeat. */
  private boolean rollBackIfRejected() {
    if (rejectedIndexes.isEmpty() || !requireNonNull(transactions).hasOpenTransaction()) {
      return false;
    }
    transactions.setAllRollbackOnly();
    discardAcknowledgments();
    return true;
  }

  /** Returns whether the listener rejected an item in its last invocation. */
  final boolean hasRejectedItems() {
    return !rejectedIndexes.isEmpty();
  }

  /** Invokes {@code listenerChain} with this delivery bound to the thread. */
  public final @Nullable Object invokeInContext(Invocable listenerChain) throws Throwable {
    CURRENT.set(this);
    try {
      return listenerChain.invoke();
    } finally {
      CURRENT.remove();
    }
  }

  /** Replaces, in place, the arguments through which the listener can acknowledge a message. */
  protected void decorateArguments(MethodInvocation invocation) {}

  /** Returns whether the container treats a null result as the absence of a reply. */
  protected boolean acceptsNullResult() {
    return true;
  }

  /** Called before the listener is invoked with the items in {@link #deliveredIndexes}. */
  protected abstract void beforeListener();

  /** Discards the acknowledgments of the listener's last run, which rolls back. */
  protected abstract void discardAcknowledgments();

  /**
   * Returns a function for each message, in the order of the items, that returns the values of a
   * header by its name, ignoring case. Bytes are decoded as ISO-8859-1, which keeps binary values
   * distinct.
   */
  protected abstract List<Function<String, List<String>>> getMessageHeaders();

  /** Returns a value for each message that is equal in all of its deliveries. */
  protected abstract List<?> getMessageIds();

  /**
   * Returns the index in {@link #deliveredIndexes} of the item that the listener's exception names.
   */
  protected abstract int getFailedIndex(Throwable failure);

  /** Called when the call has returned. The items before {@code itemIndex} are processed. */
  protected abstract void onResult(int itemIndex);

  /**
   * Called when the call has thrown. Returns the exception for the application's error handling.
   *
   * @param itemIndex the index of the failed item if all earlier items are processed; otherwise
   *     negative
   */
  protected abstract Throwable onError(Throwable failure, int itemIndex);
}
