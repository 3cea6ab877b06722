package dev.idempotency.jdbc;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/** The application's dialects, in order of precedence. */
final class CustomDialects {

  private final List<JdbcDialect> dialects;
  private final boolean allSupportNetworkTimeout;

  CustomDialects(List<? extends JdbcDialect> dialects) {
    this.dialects = List.copyOf(dialects);
    this.allSupportNetworkTimeout = dialects.stream().allMatch(JdbcDialect::supportsNetworkTimeout);
  }

  Optional<JdbcDialect> findDialect(Connection connection) throws SQLException {
    for (JdbcDialect dialect : dialects) {
      if (dialect.supports(connection.getMetaData())) {
        return Optional.of(dialect);
      }
    }
    return Optional.empty();
  }

  /** Does not try the call, because HikariCP closes a connection that reports SQLSTATE 0A000. */
  boolean supportsNetworkTimeout(Connection connection) throws SQLException {
    return allSupportNetworkTimeout
        || findDialect(connection).map(JdbcDialect::supportsNetworkTimeout).orElse(true);
  }
}
