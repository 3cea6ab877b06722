package dev.idempotency.jdbc;

import dev.idempotency.spi.StoreConfigurationException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/** Creates and validates the table in one database. */
record SchemaInitializer(TableName table, Dialect dialect) {

  /** Executes no DDL if the table is valid, so it then needs no DDL privilege and takes no lock. */
  void initialize(Connection connection, boolean createTable) throws SQLException {
    SQLException failure = trySelect(connection);
    if (failure != null && dialect.isMissingTable(failure) && createTable) {
      createTable(connection);
      failure = trySelect(connection);
    }
    if (failure != null && dialect.isMissingTable(failure)) {
      throw new StoreConfigurationException(
          "The table " + table + " does not exist.",
          "Create it from %s, set idempotency.jdbc.initialize-schema=always, or correct idempotency.jdbc.table-name."
              .formatted(describeSource()),
          failure);
    }
    if (failure != null) {
      throw new StoreConfigurationException(
          "The table %s cannot be read: %s".formatted(table, failure.getMessage()),
          "Check idempotency.jdbc.table-name and the user's privileges, and compare the table with %s."
              .formatted(describeSource()),
          failure);
    }
    boolean valid = dialect.isTableValid(connection);
    if (!valid && createTable) {
      // H2 shows another instance's new table before its primary key. The DDL waits for both.
      createTable(connection);
      valid = dialect.isTableValid(connection);
    }
    if (!valid) {
      throw new StoreConfigurationException(
          "The table %s is not a durable, transactional table with id as its primary key and only unique key."
              .formatted(table),
          "Define it as in %s.".formatted(describeSource()),
          null);
    }
  }

  private void createTable(Connection connection) {
    try {
      dialect.getTableDefinition().createTable(connection, table);
    } catch (SQLException e) {
      // IF NOT EXISTS still fails if another instance creates the table concurrently.
      if (trySelect(connection) != null) {
        throw new StoreConfigurationException(
            "The table %s could not be created: %s".formatted(table, e.getMessage()),
            "Create it from %s, or correct idempotency.jdbc.table-name."
                .formatted(describeSource()),
            e);
      }
    }
  }

  private String describeSource() {
    return dialect.getTableDefinition().describeSource();
  }

  /** Selects every required column, and returns the failure or null. */
  private @Nullable SQLException trySelect(Connection connection) {
    try (Statement statement = connection.createStatement()) {
      statement.execute(
          "SELECT %s FROM %s WHERE id IS NULL".formatted(dialect.getColumnList(), table));
      return null;
    } catch (SQLException e) {
      return e;
    }
  }
}
