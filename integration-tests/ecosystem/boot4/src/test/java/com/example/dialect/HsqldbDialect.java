package com.example.dialect;

import dev.idempotency.jdbc.JdbcDialect;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Optional;

/** HSQLDB 2.7 in MVCC mode. It has no lock timeout, so the store cancels a blocked statement. */
class HsqldbDialect implements JdbcDialect {

  private static final String COLUMNS =
      """
      id              BINARY(16)   NOT NULL PRIMARY KEY,
      operation       VARCHAR(510) NOT NULL,
      scope           VARCHAR(510),
      idempotency_key VARCHAR(510) NOT NULL,
      request_hash    BINARY(32)   NOT NULL,
      status          VARCHAR(9)   NOT NULL,
      owner_token     BIGINT       NOT NULL,
      attempt         INTEGER      NOT NULL,
      lease_until     BIGINT,
      expires_at      BIGINT,
      created_at      BIGINT       NOT NULL,
      trace_id        VARCHAR(64),
      outcome         VARBINARY(1G)
      """;

  private static final String SELECT_WRITE_DELAY =
      """
      SELECT 'hsqldb.write_delay=true' FROM information_schema.system_properties
      WHERE property_name = 'hsqldb.write_delay' AND property_value = 'true'
      """;

  @Override
  public boolean supports(DatabaseMetaData metaData) throws SQLException {
    return metaData.getDatabaseProductName().equals("HSQL Database Engine");
  }

  @Override
  public List<String> getSchemaStatements(String table) {
    return List.of(
        "CREATE TABLE %s (%s)".formatted(table, COLUMNS),
        "CREATE INDEX %s_expiry ON %s (expires_at)".formatted(table, table));
  }

  @Override
  public String getCurrentTimeExpression() {
    return "CAST(UNIX_MILLIS() * 1000 AS BIGINT)";
  }

  @Override
  public ErrorKind classifyError(SQLException error) {
    return switch (error.getSQLState()) {
      case "23505" -> ErrorKind.DUPLICATE_KEY;
      case "40502" -> ErrorKind.LOCK_TIMEOUT;
      case "40001", "40501" -> ErrorKind.SERIALIZATION_FAILURE;
      case "42501" -> ErrorKind.MISSING_TABLE;
      case null, default -> ErrorKind.OTHER;
    };
  }

  @Override
  public boolean supportsNetworkTimeout() {
    return false;
  }

  /** The other modes lock whole tables. */
  @Override
  public Optional<String> findMissingSetting(Connection connection) throws SQLException {
    return queryText(connection, "VALUES TRANSACTION_CONTROL()")
        .filter(mode -> !mode.equals("MVCC"))
        .map(_ -> "hsqldb.tx=mvcc");
  }

  @Override
  public Optional<String> findNonDurableSetting(Connection connection) throws SQLException {
    return connection.getMetaData().getURL().contains(":mem:")
        ? Optional.empty()
        : queryText(connection, SELECT_WRITE_DELAY);
  }

  private static Optional<String> queryText(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet result = statement.executeQuery(sql)) {
      return result.next() ? Optional.of(result.getString(1)) : Optional.empty();
    }
  }
}
