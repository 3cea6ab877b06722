package dev.idempotency.jdbc;

import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;

/**
 * SQL that applies settings to one statement in the same round trip. It leaves the session
 * unchanged, since the connection may be the application's or be shared through PgBouncer.
 *
 * @param leadingResultCount the number of statements in {@code prefix}
 */
record StatementWrapper(String prefix, String suffix, int leadingResultCount) {

  static final StatementWrapper NONE = new StatementWrapper("", "", 0);

  String wrap(String sql) {
    return prefix.isEmpty() ? sql : prefix + sql + suffix;
  }

  int executeUpdate(PreparedStatement statement) throws SQLException {
    // For execute(), Connector/J would first ask the server whether the session is read-only.
    return leadingResultCount > 0
        ? executeAndSkipResults(statement).getUpdateCount()
        : statement.executeUpdate();
  }

  ResultSet executeQuery(PreparedStatement statement) throws SQLException {
    return leadingResultCount > 0
        ? executeAndSkipResults(statement).getResultSet()
        : statement.executeQuery();
  }

  private PreparedStatement executeAndSkipResults(PreparedStatement statement) throws SQLException {
    statement.execute();
    for (int index = 0; index < leadingResultCount; index++) {
      statement.getMoreResults();
    }
    return statement;
  }
}
