package dev.idempotency.jdbc;

import static java.util.Objects.requireNonNull;

import dev.idempotency.spi.PermanentStoreException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Executes the statements of one store call on one connection, all within one deadline. */
final class StatementExecutor implements AutoCloseable {

  /** A request up to this size fits the socket buffers, so writing it cannot block. */
  private static final int MAX_NON_BLOCKING_BYTES = 16 * 1024;

  private static final long CANCEL_INTERVAL_MILLIS = 250;

  /** Cancels a running statement from another thread. */
  interface Canceller {
    void cancel(Connection connection, Statement statement) throws SQLException;
  }

  private final Connection connection;
  private final StatementTimeoutMonitor monitor;
  private final @Nullable JdbcTransactionState transaction;
  private final boolean hasNetworkTimeout;
  private final int originalNetworkTimeout;
  private QueryDeadline deadline;

  /**
   * @param transaction null if a failed statement affects no other statement
   */
  StatementExecutor(
      Connection connection,
      QueryDeadline deadline,
      StatementTimeoutMonitor monitor,
      @Nullable JdbcTransactionState transaction)
      throws SQLException {
    this.connection = connection;
    this.deadline = deadline;
    this.monitor = monitor;
    this.transaction = transaction;
    this.hasNetworkTimeout = monitor.supportsNetworkTimeout(connection);
    this.originalNetworkTimeout = hasNetworkTimeout ? connection.getNetworkTimeout() : 0;
  }

  boolean isInTransaction() {
    return transaction != null;
  }

  JdbcTransactionState getTransaction() {
    return requireNonNull(transaction);
  }

  /** Returns the connection, with the remaining time as its network timeout. */
  Connection getConnection() throws SQLException {
    setNetworkTimeout(deadline.getRemainingMillis());
    return connection;
  }

  int getIsolationLevel() throws SQLException {
    return getConnection().getTransactionIsolation();
  }

  /** Returns true in a transaction whose reads may miss rows that were committed after it began. */
  boolean hasSnapshot() throws SQLException {
    return isInTransaction() && getIsolationLevel() > Connection.TRANSACTION_READ_COMMITTED;
  }

  void rejectReadUncommitted(String databaseName) throws SQLException {
    if (getIsolationLevel() == Connection.TRANSACTION_READ_UNCOMMITTED) {
      throw new PermanentStoreException(
          "At the isolation level READ UNCOMMITTED, %s could replay a result that is rolled back later. Use READ COMMITTED or higher."
              .formatted(databaseName),
          null);
    }
  }

  /** Excludes time from the timeout, such as a wait for a lock. */
  void extendDeadline(Duration extension) {
    deadline = deadline.extendBy(extension);
  }

  Duration getTimeout() {
    return deadline.timeout();
  }

  void restartDeadline() {
    deadline = QueryDeadline.start(deadline.timeout());
  }

  void execute(String sql) throws SQLException {
    try (Statement statement = getConnection().createStatement()) {
      statement.execute(sql);
    }
  }

  int update(StatementWrapper wrapper, BoundSql sql) throws SQLException {
    try (PreparedStatement statement = prepare(wrapper, sql)) {
      return send(statement, sql, wrapper::executeUpdate);
    }
  }

  /** Unlike {@link Statement#setQueryTimeout}, this schedules no task per statement. */
  int updateOrCancel(StatementWrapper wrapper, BoundSql sql, Duration timeout, Canceller canceller)
      throws SQLException {
    try (PreparedStatement statement = prepare(wrapper, sql)) {
      StatementTimeoutMonitor.Registration registration =
          monitor.register(
              QueryDeadline.start(timeout), () -> canceller.cancel(connection, statement));
      try {
        return send(statement, sql, wrapper::executeUpdate);
      } finally {
        // A cancellation in progress could otherwise abort the connection's next statement.
        registration.remove(deadline);
      }
    }
  }

  /** Repeats the cancellation, which a driver ignores if the statement has not started yet. */
  int updateOrCancelRepeatedly(BoundSql sql, Duration timeout) throws SQLException {
    try (PreparedStatement statement = prepare(StatementWrapper.NONE, sql)) {
      CountDownLatch finished = new CountDownLatch(1);
      StatementTimeoutMonitor.Registration registration =
          monitor.register(QueryDeadline.start(timeout), () -> cancelUntil(finished, statement));
      try {
        return send(statement, sql, PreparedStatement::executeUpdate);
      } finally {
        finished.countDown();
        registration.remove(deadline);
      }
    }
  }

  private static void cancelUntil(CountDownLatch finished, Statement statement)
      throws SQLException {
    try {
      for (long delayMillis = 0;
          !finished.await(delayMillis, TimeUnit.MILLISECONDS);
          delayMillis = CANCEL_INTERVAL_MILLIS) {
        statement.cancel();
      }
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
    }
  }

  /** Executes a request of several statements, whose results {@code reader} reads. */
  <T> T executeAndRead(BoundSql sql, SqlFunction<Statement, T> reader) throws SQLException {
    try (PreparedStatement statement = prepare(StatementWrapper.NONE, sql)) {
      var _ = send(statement, sql, PreparedStatement::execute);
      return reader.apply(statement);
    }
  }

  <T> List<T> query(StatementWrapper wrapper, BoundSql sql, SqlFunction<ResultSet, T> rowMapper)
      throws SQLException {
    try (PreparedStatement statement = prepare(wrapper, sql);
        ResultSet result = send(statement, sql, wrapper::executeQuery)) {
      List<T> rows = new ArrayList<>();
      while (result.next()) {
        rows.add(rowMapper.apply(result));
      }
      return rows;
    }
  }

  /** Runs {@code work} as one transaction. The connection must have no open transaction. */
  <T> T executeInNewTransaction(SqlFunction<StatementExecutor, T> work) throws SQLException {
    boolean autoCommit = connection.getAutoCommit();
    if (autoCommit) {
      getConnection().setAutoCommit(false);
    }
    T result;
    try {
      result = work.apply(this);
      getConnection().commit();
    } catch (SQLException | RuntimeException | Error e) {
      try {
        connection.rollback();
        connection.setAutoCommit(autoCommit);
      } catch (SQLException rollbackFailure) {
        e.addSuppressed(rollbackFailure);
      }
      throw e;
    }
    if (autoCommit) {
      connection.setAutoCommit(true);
    }
    return result;
  }

  /** Restores the network timeout. The connection stays open. */
  @Override
  public void close() throws SQLException {
    setNetworkTimeout(originalNetworkTimeout);
  }

  private void setNetworkTimeout(int millis) throws SQLException {
    if (hasNetworkTimeout) {
      connection.setNetworkTimeout(Runnable::run, millis);
    }
  }

  private PreparedStatement prepare(StatementWrapper wrapper, BoundSql sql) throws SQLException {
    return getConnection().prepareStatement(wrapper.wrap(sql.text()));
  }

  private <T> T send(
      PreparedStatement statement, BoundSql sql, SqlFunction<PreparedStatement, T> execution)
      throws SQLException {
    sql.setValues(statement);
    if (hasNetworkTimeout && sql.estimateSize() <= MAX_NON_BLOCKING_BYTES) {
      return execution.apply(statement);
    }
    // The network timeout applies only to reads.
    StatementTimeoutMonitor.Registration registration =
        monitor.register(deadline, () -> connection.abort(Runnable::run));
    try {
      return execution.apply(statement);
    } finally {
      registration.remove(deadline);
    }
  }
}
