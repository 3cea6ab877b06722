package dev.idempotency.jdbc;

import dev.idempotency.jdbc.LeaseConnectionPool.BorrowedConnection;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Runs store calls on the connections of one pool, within the timeout and despite interrupts. */
final class LeaseConnections implements AutoCloseable {

  private final LeaseConnectionPool pool;
  private final Duration timeout;
  private final JdbcExecutors executors;
  private final StatementTimeoutMonitor monitor;
  private volatile boolean closed;

  LeaseConnections(
      String name,
      int size,
      ConnectionSupplier supplier,
      Duration timeout,
      JdbcExecutors executors,
      StatementTimeoutMonitor monitor,
      @Nullable Object meterRegistry) {
    this.timeout = timeout;
    this.executors = executors;
    this.monitor = monitor;
    ConnectionSupplier supplierWithTimeout =
        () -> executors.openConnection(() -> open(supplier), QueryDeadline.start(timeout));
    pool =
        DataSourceInspector.HIKARI_PRESENT && DataSourceTypes.SPRING_JDBC_PRESENT
            ? new HikariLeasePool(
                name, size, supplierWithTimeout, timeout, executors, meterRegistry)
            : new FallbackLeasePool(size, supplierWithTimeout, executors);
  }

  /** Runs {@code work}, which must be idempotent. */
  <T> T execute(SqlFunction<StatementExecutor, T> work) throws SQLException {
    if (closed) {
      throw new IllegalStateException("The JdbcStore is closed");
    }
    QueryDeadline deadline = QueryDeadline.start(timeout);
    // An interrupt closes the socket of a virtual thread, while the server continues the statement.
    return Thread.currentThread().isVirtual()
        ? executors.callOnNewThread(() -> executeWithRetry(work, deadline), deadline)
        : executeWithRetry(work, deadline);
  }

  @Override
  public void close() {
    closed = true;
    pool.close();
  }

  private <T> T executeWithRetry(SqlFunction<StatementExecutor, T> work, QueryDeadline deadline)
      throws SQLException {
    boolean interrupted = false;
    boolean retried = false;
    try {
      while (true) {
        interrupted |= Thread.interrupted();
        BorrowedConnection borrowed = null;
        try {
          borrowed = pool.borrow(deadline);
          return executeAndRelease(borrowed, work, deadline);
        } catch (SQLException e) {
          boolean connectionBroken = borrowed != null && !SqlErrors.isPermanent(e);
          if (connectionBroken) {
            // A restart or a failover breaks the idle connections too.
            pool.evictIdleConnections();
          }
          boolean retry = Thread.currentThread().isInterrupted() || (connectionBroken && !retried);
          if (!retry || deadline.isExpired()) {
            throw e;
          }
          retried |= connectionBroken;
        }
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private <T> T executeAndRelease(
      BorrowedConnection borrowed, SqlFunction<StatementExecutor, T> work, QueryDeadline deadline)
      throws SQLException {
    T result;
    try {
      result = work.apply(new StatementExecutor(borrowed.connection(), deadline, monitor, null));
    } catch (SQLException | RuntimeException | Error e) {
      borrowed.evict().run();
      throw e;
    }
    borrowed.release().run();
    return result;
  }

  private static Connection open(ConnectionSupplier supplier) throws SQLException {
    Connection connection = supplier.getConnection();
    try {
      if (!connection.getAutoCommit()) {
        connection.setAutoCommit(true);
      }
      return connection;
    } catch (SQLException | RuntimeException e) {
      ConnectionSupplier.closeQuietly(connection);
      throw e;
    }
  }
}
