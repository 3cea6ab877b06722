package dev.idempotency.jdbc;

import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;

/**
 * Connections in auto-commit mode that only the store uses, opened on demand. They are not
 * validated: every store call is idempotent, so a failed call is repeated on a new connection.
 */
interface LeaseConnectionPool extends AutoCloseable {

  /** Shorter than the time after which firewalls and servers drop an idle connection. */
  Duration IDLE_TIMEOUT = Duration.ofMinutes(1);

  /** Exactly one of {@code release} and {@code evict} must be run after use. */
  record BorrowedConnection(Connection connection, Runnable release, Runnable evict) {}

  BorrowedConnection borrow(QueryDeadline deadline) throws SQLException;

  /** Closes the idle connections, without blocking. */
  void evictIdleConnections();

  @Override
  void close();
}
