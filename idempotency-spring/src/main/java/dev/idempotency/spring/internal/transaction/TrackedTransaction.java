package dev.idempotency.spring.internal.transaction;

import dev.idempotency.internal.transaction.CompletionStatus;
import dev.idempotency.internal.transaction.TransactionHandle;
import dev.idempotency.internal.transaction.TransactionListener;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.support.TransactionSynchronization;

/** The listeners and the completion state of a transaction. Callbacks run without the lock. */
abstract class TrackedTransaction implements TransactionHandle {

  private final List<TransactionListener> listeners = new ArrayList<>();
  private final List<Runnable> completionActions = new ArrayList<>();
  private volatile @Nullable CompletionStatus outcome;

  /** Maps a status of {@link TransactionSynchronization#afterCompletion} to an outcome. */
  static CompletionStatus toOutcome(int completionStatus) {
    return switch (completionStatus) {
      case TransactionSynchronization.STATUS_COMMITTED -> CompletionStatus.COMMITTED;
      case TransactionSynchronization.STATUS_ROLLED_BACK -> CompletionStatus.ROLLED_BACK;
      default -> CompletionStatus.UNKNOWN;
    };
  }

  @Override
  public void addListener(TransactionListener listener) {
    CompletionStatus completedWith;
    synchronized (this) {
      completedWith = outcome;
      if (completedWith == null) {
        listeners.add(listener);
        return;
      }
    }
    listener.afterCompletion(completedWith);
  }

  @Override
  public final void runAfterCompletion(Runnable action) {
    synchronized (this) {
      if (outcome == null) {
        completionActions.add(action);
        return;
      }
    }
    action.run();
  }

  @Override
  public void setRollbackOnly(Throwable cause) {
    addListener(new CommitBlocker(cause));
  }

  /** Makes the transaction roll back in place of its commit, without an exception if possible. */
  void setRollbackOnly() {
    setRollbackOnly(new IllegalStateException("The transaction was marked rollback-only"));
  }

  final boolean isCompleted() {
    return outcome != null;
  }

  final synchronized int getListenerCount() {
    return listeners.size();
  }

  /** Throws if a listener prevents the commit. */
  final void invokeBeforeCommit() {
    List<TransactionListener> snapshot;
    synchronized (this) {
      snapshot = List.copyOf(listeners);
    }
    snapshot.forEach(TransactionListener::beforeCommit);
  }

  /** Reports {@code status} to all listeners. Only the first call has an effect. */
  final void complete(CompletionStatus status) {
    synchronized (this) {
      if (outcome != null) {
        return;
      }
      outcome = status;
    }
    completionActions.forEach(Runnable::run);
    completionActions.clear();
    removeListeners(0).forEach(listener -> listener.afterCompletion(status));
  }

  /** Reports a rollback to the listeners after the first {@code listenerCount}. */
  final void rollBackListeners(int listenerCount) {
    removeListeners(listenerCount)
        .forEach(listener -> listener.afterCompletion(CompletionStatus.ROLLED_BACK));
  }

  final synchronized List<TransactionListener> removeListeners(int fromIndex) {
    List<TransactionListener> tail =
        listeners.subList(Math.min(fromIndex, listeners.size()), listeners.size());
    List<TransactionListener> removed = List.copyOf(tail);
    tail.clear();
    return removed;
  }

  private record CommitBlocker(Throwable cause) implements TransactionListener {

    /** Throws no TransactionException, because Spring skips the rollback after one. */
    @Override
    public void beforeCommit() {
      throw new IllegalStateException(
          "The transaction is rolled back, because an idempotent call within it failed", cause);
    }

    @Override
    public void afterCompletion(CompletionStatus status) {}
  }
}
