package dev.idempotency.jdbc;

import java.sql.Connection;
import java.sql.SQLException;

/** The DDL of the table on one kind of database. */
interface TableDefinition {

  void createTable(Connection connection, TableName table) throws SQLException;

  /** Returns where a user finds the DDL, for error messages. */
  String describeSource();
}
