package dev.idempotency.jdbc;

import java.sql.Connection;
import java.sql.SQLException;
import org.slf4j.LoggerFactory;

/** Opens or borrows a connection. */
@FunctionalInterface
interface ConnectionSupplier {

  Connection getConnection() throws SQLException;

  /** Logs a failure to close. Spring's {@code JdbcUtils} is absent with the R2DBC store. */
  static void closeQuietly(Connection connection) {
    try {
      connection.close();
    } catch (SQLException | RuntimeException e) {
      LoggerFactory.getLogger(ConnectionSupplier.class).debug("Could not close a connection", e);
    }
  }
}
