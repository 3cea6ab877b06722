package dev.idempotency.internal.execution;

import dev.idempotency.internal.Invocable;
import dev.idempotency.internal.transaction.CompletionStatus;
import dev.idempotency.internal.transaction.TransactionHandle;
import dev.idempotency.internal.transaction.TransactionListener;
import dev.idempotency.internal.transaction.TransactionProvider;
import dev.idempotency.spi.TransactionalStore;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Transactions that a test begins and completes explicitly, bound to the thread that begins them.
 */
final class ManualTransactionProvider implements TransactionProvider, TransactionHandle {

  private final List<TransactionListener> listeners = new ArrayList<>();
  private volatile Thread owner;

  void begin() {
    owner = Thread.currentThread();
  }

  void complete(CompletionStatus status) {
    owner = null;
    listeners.forEach(listener -> listener.afterCompletion(status));
    listeners.clear();
  }

  @Override
  public TransactionHandle getCurrentTransaction() {
    return Thread.currentThread().equals(owner) ? this : null;
  }

  @Override
  public void addListener(TransactionListener listener) {
    listeners.add(listener);
  }

  @Override
  public boolean isDeclared() {
    return true;
  }

  @Override
  public boolean isJoinedTransactionCompleted() {
    return false;
  }

  @Override
  public boolean rollsBackOn(Throwable failure) {
    return true;
  }

  @Override
  public boolean isRollbackOnly() {
    return false;
  }

  @Override
  public void flushEntities() {}

  @Override
  public void setRollbackOnly(Throwable cause) {}

  @Override
  public Optional<TransactionalStore.Session> join(TransactionalStore store) {
    return Optional.empty();
  }

  @Override
  public Object executeInNewTransaction(Invocable work) {
    throw new UnsupportedOperationException();
  }

  @Override
  public void runAfterCompletion(Runnable action) {
    throw new UnsupportedOperationException();
  }
}
