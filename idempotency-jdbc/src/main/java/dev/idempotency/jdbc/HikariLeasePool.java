package dev.idempotency.jdbc;

import static java.util.Objects.requireNonNull;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.pool.HikariPool;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.datasource.AbstractDataSource;

/** A HikariCP pool over the physical connections of a {@link ConnectionSupplier}. */
final class HikariLeasePool implements LeaseConnectionPool {

  /** How often a caller that waits on an empty pool checks for a failed connection attempt. */
  private static final long FAILURE_CHECK_MILLIS = 250;

  private final AtomicLong failedAttemptCount = new AtomicLong();
  private final HikariPool pool;

  /**
   * @param meterRegistry a Micrometer registry, or null
   */
  HikariLeasePool(
      String name,
      int size,
      ConnectionSupplier supplier,
      Duration timeout,
      JdbcExecutors executors,
      @Nullable Object meterRegistry) {
    HikariConfig config = new HikariConfig();
    config.setPoolName(name);
    config.setDataSource(new PhysicalDataSource(supplier, timeout));
    config.setMaximumPoolSize(size);
    config.setMinimumIdle(0);
    config.setIdleTimeout(IDLE_TIMEOUT.toMillis());
    config.setKeepaliveTime(0);
    config.setInitializationFailTimeout(-1);
    config.setScheduledExecutor(executors.getScheduler());
    config.setThreadFactory(executors.getThreadFactory());
    config.setMetricRegistry(meterRegistry);
    config.validate();
    pool = new HikariPool(config);
  }

  @Override
  public BorrowedConnection borrow(QueryDeadline deadline) throws SQLException {
    Connection handle = waitForConnection(deadline);
    // Hikari's proxy would close the connection after some lock timeouts, and reset its state.
    return new BorrowedConnection(
        handle.unwrap(Connection.class),
        () -> ConnectionSupplier.closeQuietly(handle),
        () -> pool.evictConnection(handle));
  }

  /** Fails early if the database refuses connections. Hikari would retry until the deadline. */
  private Connection waitForConnection(QueryDeadline deadline) throws SQLException {
    long initialFailureCount = failedAttemptCount.get();
    while (pool.getTotalConnections() == 0) {
      try {
        return pool.getConnection(Math.min(deadline.getRemainingMillis(), FAILURE_CHECK_MILLIS));
      } catch (SQLTransientConnectionException e) {
        if (failedAttemptCount.get() != initialFailureCount || deadline.isExpired()) {
          throw e.getCause() instanceof SQLException cause ? cause : e;
        }
      }
    }
    return pool.getConnection(deadline.getRemainingMillis());
  }

  @Override
  public void evictIdleConnections() {
    pool.softEvictConnections();
  }

  @Override
  public void close() {
    try {
      pool.shutdown();
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
    }
  }

  /** Intercepts the calls with which Hikari would add a round trip or change the session. */
  private static @Nullable Object invoke(
      Connection connection, Method method, Object @Nullable [] arguments) throws Throwable {
    switch (method.getName()) {
      case "isValid" -> {
        return !connection.isClosed();
      }
      case "setReadOnly" -> {
        return null;
      }
      case "setNetworkTimeout" -> {
        // Connector/J applies the timeout on the executor, and Hikari's is asynchronous.
        connection.setNetworkTimeout(Runnable::run, (int) requireNonNull(arguments)[1]);
        return null;
      }
      default -> {
        try {
          return method.invoke(connection, arguments);
        } catch (InvocationTargetException e) {
          throw e.getTargetException();
        }
      }
    }
  }

  private final class PhysicalDataSource extends AbstractDataSource {
    private final ConnectionSupplier supplier;
    private final Duration timeout;

    PhysicalDataSource(ConnectionSupplier supplier, Duration timeout) {
      this.supplier = supplier;
      this.timeout = timeout;
    }

    @Override
    public Connection getConnection() throws SQLException {
      try {
        Connection connection = supplier.getConnection();
        return (Connection)
            Proxy.newProxyInstance(
                HikariLeasePool.class.getClassLoader(),
                new Class<?>[] {Connection.class},
                (_, method, arguments) -> invoke(connection, method, arguments));
      } catch (SQLException | RuntimeException e) {
        failedAttemptCount.incrementAndGet();
        throw e;
      }
    }

    @Override
    public Connection getConnection(String username, String password) throws SQLException {
      return getConnection();
    }

    /** Hikari waits this long for a connection attempt when it shuts down. */
    @Override
    public int getLoginTimeout() {
      return Math.clamp(timeout.toSeconds(), 1, Integer.MAX_VALUE);
    }

    @Override
    public void setLoginTimeout(int seconds) {}
  }
}
