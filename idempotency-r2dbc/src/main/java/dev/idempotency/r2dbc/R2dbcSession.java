package dev.idempotency.r2dbc;

import dev.idempotency.jdbc.JdbcStore;
import dev.idempotency.r2dbc.ConnectionAdapter.TransactionPhase;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.TransactionalStore.Session;
import io.r2dbc.spi.Connection;
import io.r2dbc.spi.IsolationLevel;
import java.util.List;
import java.util.function.Supplier;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * The JDBC store's session on the connection of a reactive transaction. Concurrent calls in that
 * transaction take turns.
 */
final class R2dbcSession implements Session {

  private final ConnectionAdapter adapter;
  private final Session delegate;
  private final int isolationLevel;

  R2dbcSession(JdbcStore store, R2dbcDataSource dataSource, Connection connection) {
    adapter =
        new ConnectionAdapter(
            new BlockingConnection(connection, dataSource.getDefaultTimeoutMillis()),
            dataSource,
            TransactionPhase.ACTIVE);
    isolationLevel = toIsolationConstant(connection.getTransactionIsolationLevel());
    delegate = store.join(adapter.getProxy());
  }

  @Override
  public List<ClaimResult> claim(List<Claim> claims) {
    return execute(() -> delegate.claim(claims));
  }

  @Override
  public ClaimResult reserve(Claim claim) {
    return execute(() -> delegate.reserve(claim));
  }

  @Override
  public List<Ack> complete(List<Completion> completions) {
    return execute(() -> delegate.complete(completions));
  }

  @Override
  public synchronized void executeAfterCompletion(Runnable calls) {
    adapter.markTransactionEnded();
    delegate.executeAfterCompletion(calls);
  }

  /** The thread's isolation level selects the cheapest statements; the server's decides results. */
  private synchronized <T> T execute(Supplier<T> call) {
    Integer previous = TransactionSynchronizationManager.getCurrentTransactionIsolationLevel();
    TransactionSynchronizationManager.setCurrentTransactionIsolationLevel(isolationLevel);
    try {
      return R2dbcMessages.callAndRename(call);
    } finally {
      TransactionSynchronizationManager.setCurrentTransactionIsolationLevel(previous);
    }
  }

  private static int toIsolationConstant(IsolationLevel level) {
    if (IsolationLevel.SERIALIZABLE.equals(level)) {
      return TransactionDefinition.ISOLATION_SERIALIZABLE;
    }
    return IsolationLevel.REPEATABLE_READ.equals(level)
        ? TransactionDefinition.ISOLATION_REPEATABLE_READ
        : TransactionDefinition.ISOLATION_READ_COMMITTED;
  }
}
