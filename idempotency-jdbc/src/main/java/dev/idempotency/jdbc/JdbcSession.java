package dev.idempotency.jdbc;

import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.PermanentStoreException;
import dev.idempotency.spi.TransactionalStore;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;

/** Executes store calls on the connection of one transaction. */
record JdbcSession(
    TransactionConnection connection, Duration timeout, StatementTimeoutMonitor monitor)
    implements TransactionalStore.Session {

  /** The connection of a transaction, and the state that the store keeps for it. */
  interface TransactionConnection {

    <T> T execute(SqlFunction<Connection, T> work) throws SQLException;

    JdbcTransactionState getState() throws SQLException;
  }

  /** A connection that the caller keeps open for the whole transaction. */
  record OpenConnection(Connection target, JdbcTransactionState state)
      implements TransactionConnection {

    @Override
    public <T> T execute(SqlFunction<Connection, T> work) throws SQLException {
      return work.apply(target);
    }

    @Override
    public JdbcTransactionState getState() {
      return state;
    }
  }

  @Override
  public List<ClaimResult> claim(List<Claim> claims) {
    return execute("claim", executor -> createClaimExecutor(executor).claim(claims, false));
  }

  @Override
  public ClaimResult reserve(Claim claim) {
    return execute("reserve", executor -> createClaimExecutor(executor).reserve(claim, false));
  }

  @Override
  public ClaimResult reserveNew(Claim claim) {
    return execute("reserveNew", executor -> createClaimExecutor(executor).reserve(claim, true));
  }

  private static ClaimExecutor createClaimExecutor(StatementExecutor executor) {
    executor.extendDeadline(LockWaitMode.MAX_WAIT);
    return new ClaimExecutor(
        executor.getTransaction().getDialect(), executor, LockWaitMode.BOUNDED);
  }

  @Override
  public List<Ack> complete(List<Completion> completions) {
    return execute(
        "complete",
        executor -> {
          Dialect dialect = executor.getTransaction().getDialect();
          completions.forEach(completion -> checkOutcomeSize(completion, dialect));
          return new RecordDao(dialect, executor)
              .completeInTransaction(completions.stream().map(CompletionParameters::new).toList());
        });
  }

  @Override
  public void executeAfterCompletion(Runnable calls) {
    execute(
        "executeAfterCompletion",
        executor ->
            executor.executeInNewTransaction(_ -> {
              calls.run();
              executor.restartDeadline();
              return true;
            }));
  }

  /** The server would close the application's connection on an oversized packet. */
  private static void checkOutcomeSize(Completion completion, Dialect dialect) {
    if (completion.outcome().length > dialect.getMaxOutcomeBytes()) {
      throw new PermanentStoreException(
          "The outcome of %s has %d bytes, but the database accepts %d. On MySQL and MariaDB, set max_allowed_packet to more than twice the size."
              .formatted(
                  completion.id(), completion.outcome().length, dialect.getMaxOutcomeBytes()),
          null);
    }
  }

  private <T> T execute(String method, SqlFunction<StatementExecutor, T> work) {
    // With the interrupt flag set, a virtual thread's next socket operation closes the socket.
    boolean interrupted = Thread.interrupted();
    try {
      return connection.execute(target -> {
        try (StatementExecutor executor =
            new StatementExecutor(
                target, QueryDeadline.start(timeout), monitor, connection.getState())) {
          return work.apply(executor);
        }
      });
    } catch (SQLException e) {
      throw SqlErrors.translateInTransaction(method, e);
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
