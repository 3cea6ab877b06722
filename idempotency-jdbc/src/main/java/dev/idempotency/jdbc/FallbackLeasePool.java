package dev.idempotency.jdbc;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;

/** A minimal pool without metrics, for an application that does not have HikariCP. */
final class FallbackLeasePool implements LeaseConnectionPool {

  private record IdleConnection(Connection connection, QueryDeadline idleDeadline) {}

  private final Deque<IdleConnection> idleConnections = new ConcurrentLinkedDeque<>();
  private final AtomicBoolean evictionScheduled = new AtomicBoolean();
  private final Semaphore permits;
  private final ConnectionSupplier supplier;
  private final JdbcExecutors executors;
  private volatile boolean closed;

  FallbackLeasePool(int size, ConnectionSupplier supplier, JdbcExecutors executors) {
    this.permits = new Semaphore(size, true);
    this.supplier = supplier;
    this.executors = executors;
  }

  @Override
  public BorrowedConnection borrow(QueryDeadline deadline) throws SQLException {
    try {
      if (!permits.tryAcquire(deadline.getRemainingMillis(), TimeUnit.MILLISECONDS)) {
        throw deadline.createTimeoutException();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new SQLException("Interrupted while waiting for a lease connection", e);
    }
    try {
      IdleConnection idle = idleConnections.pollFirst();
      Connection connection = idle != null ? idle.connection : supplier.getConnection();
      return new BorrowedConnection(connection, () -> release(connection), () -> evict(connection));
    } catch (SQLException | RuntimeException | Error e) {
      permits.release();
      throw e;
    }
  }

  @Override
  public void evictIdleConnections() {
    closeIdleConnections(_ -> true);
  }

  @Override
  public void close() {
    closed = true;
    evictIdleConnections();
  }

  private void release(Connection connection) {
    idleConnections.addFirst(new IdleConnection(connection, QueryDeadline.start(IDLE_TIMEOUT)));
    permits.release();
    if (closed) {
      evictIdleConnections();
    } else {
      scheduleEviction();
    }
  }

  private void evict(Connection connection) {
    closeAsynchronously(connection);
    permits.release();
  }

  private void scheduleEviction() {
    if (!evictionScheduled.get() && evictionScheduled.compareAndSet(false, true)) {
      var _ =
          executors.schedule(
              IDLE_TIMEOUT.dividedBy(4),
              () -> {
                evictionScheduled.set(false);
                closeIdleConnections(idle -> idle.idleDeadline.isExpired());
                if (!idleConnections.isEmpty()) {
                  scheduleEviction();
                }
              });
    }
  }

  private void closeIdleConnections(Predicate<IdleConnection> filter) {
    for (IdleConnection idle : List.copyOf(idleConnections)) {
      if (filter.test(idle) && idleConnections.remove(idle)) {
        closeAsynchronously(idle.connection);
      }
    }
  }

  /** Closing a connection can block on an unresponsive server. */
  private void closeAsynchronously(Connection connection) {
    executors.startThread(() -> ConnectionSupplier.closeQuietly(connection));
  }
}
