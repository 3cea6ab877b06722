package dev.idempotency.jdbc;

import static java.util.Objects.requireNonNull;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The session and server variables of MySQL or MariaDB that the store depends on. */
final class InnoDbSettings {

  private static final String SHOW_VARIABLES =
      """
      SHOW VARIABLES WHERE Variable_name IN ('version', 'read_only', 'max_allowed_packet',
        'innodb_rollback_on_timeout', 'innodb_snapshot_isolation', 'transaction_isolation',
        'tx_isolation', 'log_bin', 'binlog_format', 'character_set_client',
        'character_set_connection', 'innodb_flush_log_at_trx_commit')
      """;

  /** Also true if the table does not exist yet, since the store's DDL uses utf8mb4. */
  private static final String HAS_UNICODE_COLUMNS =
      """
      SELECT COUNT(*) = 0 FROM information_schema.columns
      WHERE table_schema = COALESCE(?, DATABASE()) AND table_name = ?
        AND column_name IN ('operation', 'scope', 'idempotency_key')
        AND character_set_name <> 'utf8mb4'
      """;

  private final Map<String, String> variables;
  private final boolean mariaDb;
  private final boolean readUncommitted;
  private final int maxPacketBytes;

  private InnoDbSettings(Map<String, String> variables) {
    this.variables = variables;
    mariaDb = variables.getOrDefault("version", "").contains("MariaDB");
    readUncommitted = variables.containsValue("READ-UNCOMMITTED");
    maxPacketBytes = Integer.parseInt(requireNonNull(variables.get("max_allowed_packet")));
  }

  static InnoDbSettings read(Connection connection) throws SQLException {
    Map<String, String> variables = new HashMap<>();
    try (Statement statement = connection.createStatement();
        ResultSet result = statement.executeQuery(SHOW_VARIABLES)) {
      while (result.next()) {
        variables.put(result.getString(1), result.getString(2));
      }
    }
    return new InnoDbSettings(variables);
  }

  boolean isMariaDb() {
    return mariaDb;
  }

  boolean isReadUncommitted() {
    return readUncommitted;
  }

  int getMaxPacketBytes() {
    return maxPacketBytes;
  }

  boolean isReadOnly() {
    return !hasValue("read_only", "OFF");
  }

  boolean isRollbackOnTimeout() {
    return hasValue("innodb_rollback_on_timeout", "ON");
  }

  boolean isStatementBinlog() {
    return hasValue("log_bin", "ON") && hasValue("binlog_format", "STATEMENT");
  }

  /** Returns true if the connection and the table's text columns can hold every character. */
  boolean supportsUnicode(Connection connection, TableName table) throws SQLException {
    return hasValue("character_set_client", "utf8mb4")
        && hasValue("character_set_connection", "utf8mb4")
        && Dialect.queryBoolean(connection, HAS_UNICODE_COLUMNS, table.schema(), table.name());
  }

  Optional<String> findNonDurableSetting() {
    return hasValue("innodb_flush_log_at_trx_commit", "0")
        ? Optional.of("innodb_flush_log_at_trx_commit=0")
        : Optional.empty();
  }

  /** Returns MariaDB's prefix that sets variables for one statement. */
  StatementWrapper createWrapper(String... assignments) {
    List<String> all = new ArrayList<>(List.of(assignments));
    if (variables.containsKey("innodb_snapshot_isolation")) {
      // With snapshot isolation, a row that is newer than the snapshot aborts the transaction.
      all.add("innodb_snapshot_isolation = OFF");
    }
    return all.isEmpty()
        ? StatementWrapper.NONE
        : new StatementWrapper("SET STATEMENT " + String.join(", ", all) + " FOR ", "", 0);
  }

  private boolean hasValue(String variable, String value) {
    return value.equals(variables.get(variable));
  }
}
