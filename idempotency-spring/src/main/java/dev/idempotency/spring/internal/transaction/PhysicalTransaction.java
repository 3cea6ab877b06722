package dev.idempotency.spring.internal.transaction;

import dev.idempotency.internal.transaction.CompletionStatus;
import dev.idempotency.spi.TransactionalStore;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.transaction.IllegalTransactionStateException;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.support.DefaultTransactionDefinition;
import org.springframework.transaction.support.DefaultTransactionStatus;
import org.springframework.transaction.support.ResourceTransactionManager;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** A thread-bound Spring transaction, tracked through suspensions and savepoints. */
@SuppressWarnings("ReferenceEquality") // Transactions and their managers are compared by identity.
final class PhysicalTransaction extends TrackedTransaction implements TransactionSynchronization {

  private static final TransactionDefinition MANDATORY =
      new DefaultTransactionDefinition(TransactionDefinition.PROPAGATION_MANDATORY);

  private final @Nullable PhysicalTransaction outer;
  private final @Nullable PlatformTransactionManager manager;
  private final @Nullable DefaultTransactionStatus status;
  private final List<TransactionalStore> inheritedStores;
  private final Map<Object, Integer> listenerCountBySavepoint = new WeakHashMap<>();

  /** The transaction that began last within this one. */
  private @Nullable PhysicalTransaction inner;

  private boolean suspended;
  private boolean committing;

  /**
   * Starts tracking. {@code manager} and {@code status} are null if the manager has no listener.
   *
   * @param inheritedStores the stores whose connection belongs to an enclosing transaction
   */
  PhysicalTransaction(
      @Nullable PhysicalTransaction outer,
      @Nullable PlatformTransactionManager manager,
      @Nullable DefaultTransactionStatus status,
      List<TransactionalStore> inheritedStores) {
    this.outer = outer;
    this.manager = manager;
    this.status = status;
    this.inheritedStores = inheritedStores;
    if (outer != null) {
      outer.inner = this;
    }
  }

  @Override
  public Optional<TransactionalStore.Session> join(TransactionalStore store) {
    return isReadOnly() || isBoundByOtherTransaction(store) ? Optional.empty() : store.join();
  }

  /**
   * Whether a connection of {@code store} was bound before this transaction, or by an inner one.
   */
  private boolean isBoundByOtherTransaction(TransactionalStore store) {
    return inheritedStores.contains(store)
        || (inner != null && !inner.isCleanedUp() && !inner.inheritedStores.contains(store));
  }

  private boolean isReadOnly() {
    return status == null
        ? TransactionSynchronizationManager.isCurrentTransactionReadOnly()
        : status.isReadOnly();
  }

  @Override
  public void flushEntities() {
    if (!isReadOnly()) {
      TransactionResources.flushEntities();
    }
  }

  @Override
  public void flushEntitiesOf(@Nullable Object result) {
    if (!isReadOnly()) {
      TransactionResources.flushEntitiesOf(result);
    }
  }

  @Override
  public boolean isRollbackOnly() {
    return status != null && status.isRollbackOnly();
  }

  @Override
  public void setRollbackOnly(Throwable cause) {
    // Spring's rollback-only flag gives the caller the usual exception, but is ignored once the
    // commit has started.
    super.setRollbackOnly(cause);
    if (manager != null) {
      manager.rollback(manager.getTransaction(MANDATORY));
    }
  }

  /** A flag on the originating status causes no UnexpectedRollbackException. */
  @Override
  void setRollbackOnly() {
    if (status == null) {
      super.setRollbackOnly();
    } else {
      status.setRollbackOnly();
    }
  }

  /** First, so that the record is complete when the application's callbacks run. */
  @Override
  public int getOrder() {
    return Ordered.HIGHEST_PRECEDENCE;
  }

  @Override
  public void suspend() {
    suspended = true;
  }

  @Override
  public void resume() {
    suspended = false;
  }

  @Override
  public void savepoint(Object savepoint) {
    listenerCountBySavepoint.put(savepoint, getListenerCount());
  }

  @Override
  public void savepointRollback(Object savepoint) {
    rollBackListeners(listenerCountBySavepoint.getOrDefault(savepoint, 0));
  }

  @Override
  public void beforeCommit(boolean readOnly) {
    if (status == null) {
      prepareCommit();
    }
  }

  /** The manager's listener calls this after all synchronizations, directly before the commit. */
  void prepareCommit() {
    invokeBeforeCommit();
    if (getListenerCount() > 0) {
      TransactionResources.checkNotAborted(TransactionResources.getConnections());
    }
    committing = true;
  }

  @Override
  public void afterCommit() {
    complete(CompletionStatus.COMMITTED);
  }

  @Override
  public void afterCompletion(int completionStatus) {
    if (isCompleted()) {
      return;
    }
    if (completionStatus == STATUS_COMMITTED || !committing) {
      complete(
          completionStatus == STATUS_COMMITTED
              ? CompletionStatus.COMMITTED
              : CompletionStatus.ROLLED_BACK);
      return;
    }
    // JPA reports a rollback for any failed commit, including one whose reply was lost.
    boolean commitRejected =
        completionStatus == STATUS_ROLLED_BACK
            && (getListenerCount() == 0 || TransactionResources.areConnected());
    complete(commitRejected ? CompletionStatus.ROLLED_BACK : CompletionStatus.UNKNOWN);
  }

  boolean hasStatus(TransactionExecution execution) {
    return execution == status;
  }

  /** Whether {@code candidate} is this transaction's manager, or manages the same resource. */
  boolean isJoinableBy(PlatformTransactionManager candidate) {
    return candidate == manager
        || (candidate instanceof ResourceTransactionManager other
            && manager instanceof ResourceTransactionManager resourceManager
            && other.getResourceFactory() == resourceManager.getResourceFactory());
  }

  /** Returns an enclosing transaction on another resource that this thread can still write to. */
  @Nullable PhysicalTransaction findOuterOfAnotherResource() {
    for (PhysicalTransaction candidate = outer; candidate != null; candidate = candidate.outer) {
      if (candidate.manager != null
          && manager != null
          && !isJoinableBy(candidate.manager)
          && candidate.acceptsWrites()) {
        return candidate;
      }
    }
    return null;
  }

  /**
   * Whether this thread can write to a database in this transaction. An unsynchronized one does not
   * count: it is a broker's, whose rollback causes a redelivery.
   */
  boolean acceptsWrites() {
    return isSynchronized() && !isCompleted() && !isReadOnly() && isBound();
  }

  /** False under {@code SYNCHRONIZATION_NEVER}, where only the manager's listener gets events. */
  boolean isSynchronized() {
    return status == null || status.isNewSynchronization();
  }

  /** Whether the synchronization is suspended. The resource may still be bound to the thread. */
  boolean isSuspended() {
    return suspended;
  }

  /** Whether the manager would join a transaction now. Asks the manager, which costs no I/O. */
  boolean isBound() {
    if (manager == null) {
      return !suspended;
    }
    try {
      manager.commit(manager.getTransaction(MANDATORY));
      return true;
    } catch (IllegalTransactionStateException _) {
      return false;
    }
  }

  /** Whether the transaction has completed and all of its callbacks have returned. */
  boolean isCleanedUp() {
    return isCompleted()
        && (status == null
            ? !TransactionSynchronizationManager.isSynchronizationActive()
                || !TransactionSynchronizationManager.getSynchronizations().contains(this)
            : status.isCompleted());
  }

  @Nullable PlatformTransactionManager getManager() {
    return manager;
  }

  @Nullable PhysicalTransaction getOuter() {
    return outer;
  }
}
