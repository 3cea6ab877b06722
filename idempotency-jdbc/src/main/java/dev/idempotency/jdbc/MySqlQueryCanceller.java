package dev.idempotency.jdbc;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;

/**
 * Cancels a statement. Connector/J does so by logging in again with the password of the statement's
 * connection, which fails after a rotation. KILL QUERY is then sent with the current credentials.
 */
record MySqlQueryCanceller(TableName table, @Nullable ConnectionSupplier supplier)
    implements StatementExecutor.Canceller {

  /** Behind a load balancer, the id could belong to an unrelated session on another server. */
  private static final String IS_RUNNING_STORE_STATEMENT =
      "SELECT COUNT(*) > 0 FROM information_schema.processlist WHERE id = ? AND info LIKE ?";

  @Override
  public void cancel(Connection connection, Statement statement) throws SQLException {
    try {
      cancelOrKill(connection, statement);
    } catch (SQLException | RuntimeException e) {
      throw new SQLException(
          ("MySQL needs a new connection to cancel a lock wait on %s, and that failed: %s. The"
                  + " statement waits until the lock is released or idempotency.store-timeout"
                  + " elapses. Check the credentials, and keep max_connections and"
                  + " max_user_connections above the total size of all pools, including"
                  + " idempotency.jdbc.lease-pool-size.")
              .formatted(table, e.getMessage()),
          e);
    }
  }

  private void cancelOrKill(Connection connection, Statement statement) throws SQLException {
    try {
      statement.cancel();
    } catch (SQLException | RuntimeException e) {
      if (supplier == null) {
        throw e;
      }
      String id = getConnectionId(connection);
      try (Connection other = supplier.getConnection();
          Statement kill = other.createStatement()) {
        String pattern = "%" + table.name() + "%owner_token%";
        if (Dialect.queryBoolean(other, IS_RUNNING_STORE_STATEMENT, id, pattern)) {
          kill.execute("KILL QUERY " + id);
        }
      }
    }
  }

  private static String getConnectionId(Connection connection) throws SQLException {
    try {
      Class<?> type = ClassUtils.forName("com.mysql.cj.jdbc.JdbcConnection", null);
      return String.valueOf(type.getMethod("getId").invoke(connection.unwrap(type)));
    } catch (ReflectiveOperationException e) {
      throw new SQLException("Could not read the connection id from the driver", e);
    }
  }
}
