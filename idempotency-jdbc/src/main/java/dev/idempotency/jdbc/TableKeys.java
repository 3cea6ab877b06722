package dev.idempotency.jdbc;

import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.Locale;
import java.util.Set;

/** Reads a table's keys from the driver's metadata. */
final class TableKeys {

  private TableKeys() {}

  /** Returns true if {@code id} is the primary key, and no other column is in a unique index. */
  static boolean isIdOnlyKey(Connection connection, TableName table) throws SQLException {
    DatabaseMetaData metaData = connection.getMetaData();
    String catalog = connection.getCatalog();
    String schema = connection.getSchema();
    if (table.schema() != null && metaData.supportsSchemasInDataManipulation()) {
      schema = toStoredCase(metaData, table.schema());
    } else if (table.schema() != null) {
      catalog = toStoredCase(metaData, table.schema());
    }
    String name = toStoredCase(metaData, table.name());

    Set<String> columns = new HashSet<>();
    try (ResultSet keys = metaData.getPrimaryKeys(catalog, schema, name)) {
      while (keys.next()) {
        columns.add(keys.getString("COLUMN_NAME"));
      }
    }
    if (columns.isEmpty()) {
      return false;
    }
    try (ResultSet indexes = metaData.getIndexInfo(catalog, schema, name, true, true)) {
      while (indexes.next()) {
        if (indexes.getShort("TYPE") != DatabaseMetaData.tableIndexStatistic) {
          columns.add(indexes.getString("COLUMN_NAME"));
        }
      }
    }
    return columns.stream().allMatch("id"::equalsIgnoreCase);
  }

  private static String toStoredCase(DatabaseMetaData metaData, String name) throws SQLException {
    if (metaData.storesUpperCaseIdentifiers()) {
      return name.toUpperCase(Locale.ROOT);
    }
    return metaData.storesLowerCaseIdentifiers() ? name.toLowerCase(Locale.ROOT) : name;
  }
}
