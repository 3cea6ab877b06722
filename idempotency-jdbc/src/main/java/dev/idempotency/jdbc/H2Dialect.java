package dev.idempotency.jdbc;

import dev.idempotency.spi.TransactionAbortedException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/** H2 has a lock timeout only per session, so each write sets it and restores it. */
final class H2Dialect extends Dialect {

  private static final int DUPLICATE_KEY = 23505;
  private static final int DEADLOCK = 40001;
  private static final int LOCK_TIMEOUT = 50200;
  private static final int CONCURRENT_UPDATE = 90131;

  private static final int BOUNDED_WAIT_MILLIS = 100;

  private static final String IS_TABLE_VALID =
      """
      SELECT COUNT(*) = 1 AND UPPER(MAX(k.column_name)) = 'ID'
      FROM information_schema.table_constraints c
      JOIN information_schema.key_column_usage k
        ON k.constraint_schema = c.constraint_schema AND k.constraint_name = c.constraint_name
      WHERE c.constraint_type = 'PRIMARY KEY'
        AND UPPER(c.table_schema) = UPPER(COALESCE(?, SCHEMA())) AND UPPER(c.table_name) = UPPER(?)
      """;

  private static final String SELECT_WRITE_DELAY =
      """
      SELECT 'WRITE_DELAY=' || setting_value FROM information_schema.settings
      WHERE setting_name = 'WRITE_DELAY' AND setting_value <> '0' AND DATABASE_PATH() IS NOT NULL
      """;

  private static final BoundSql SELECT_LOCK_TIMEOUT =
      new BoundSql("SELECT LOCK_TIMEOUT()", List.of());

  private static final IdColumnFormat ID_COLUMN_FORMAT =
      new IdColumnFormat(false, IdColumnFormat.DEFAULT_LENGTH);

  private final H2Statements statements;

  H2Dialect(TableName table) {
    super(table);
    this.statements = new H2Statements(table.toString());
  }

  @Override
  SqlStatements getStatements() {
    return statements;
  }

  @Override
  IdColumnFormat getIdColumnFormat() {
    return ID_COLUMN_FORMAT;
  }

  @Override
  TableDefinition getTableDefinition() {
    return new SchemaScript("schema-h2.sql");
  }

  @Override
  boolean isTableValid(Connection connection) throws SQLException {
    return queryBoolean(connection, IS_TABLE_VALID, table.schema(), table.name());
  }

  @Override
  Optional<String> findNonDurableSetting(Connection connection) throws SQLException {
    return queryList(connection, SELECT_WRITE_DELAY, row -> row.getString(1)).stream().findFirst();
  }

  @Override
  <T> List<T> query(StatementExecutor executor, BoundSql sql, SqlFunction<ResultSet, T> rowMapper)
      throws SQLException {
    executor.rejectReadUncommitted("H2");
    return executor.query(StatementWrapper.NONE, sql, rowMapper);
  }

  @Override
  boolean insert(StatementExecutor executor, List<ClaimParameters> claims, LockWaitMode mode)
      throws SQLException, RowLockedException {
    executor.rejectReadUncommitted("H2");
    try {
      return super.insert(executor, claims, mode);
    } catch (SQLException e) {
      if (e.getErrorCode() != DUPLICATE_KEY) {
        throw e;
      }
      // The MERGE raced with an insert, or the row is newer than the transaction's snapshot.
      if (executor.hasSnapshot()) {
        throw SqlErrors.translateSerializationFailure(e);
      }
      return false;
    }
  }

  @Override
  int update(
      StatementExecutor executor,
      BoundSql sql,
      List<? extends RowParameters> rows,
      LockWaitMode lockWaitMode)
      throws SQLException, RowLockedException {
    int originalTimeout =
        executor.query(StatementWrapper.NONE, SELECT_LOCK_TIMEOUT, row -> row.getInt(1)).getFirst();
    executor.execute(
        "SET LOCK_TIMEOUT = " + (lockWaitMode == LockWaitMode.BOUNDED ? BOUNDED_WAIT_MILLIS : 1));
    try {
      return executor.update(StatementWrapper.NONE, sql);
    } catch (SQLException e) {
      if (e.getErrorCode() == DEADLOCK && executor.isInTransaction()) {
        // H2 reports a write conflict with a snapshot as a deadlock.
        throw executor.hasSnapshot()
            ? SqlErrors.translateSerializationFailure(e)
            : new TransactionAbortedException(e);
      }
      throw switch (e.getErrorCode()) {
        case DEADLOCK, LOCK_TIMEOUT, CONCURRENT_UPDATE -> new RowLockedException(e);
        default -> throw e;
      };
    } finally {
      executor.execute("SET LOCK_TIMEOUT = " + originalTimeout);
    }
  }

  @Override
  int completeInTransaction(StatementExecutor executor, List<CompletionParameters> completions)
      throws SQLException {
    String claimTable = executor.getTransaction().getClaimTable(completions.getFirst());
    String currentTable = table.qualify(executor.getConnection().getSchema(), "\"");
    H2Statements target =
        claimTable == null || claimTable.equals(currentTable)
            ? statements
            : new H2Statements(claimTable);
    return executor.update(StatementWrapper.NONE, target.completeInTransaction(completions));
  }

  @Override
  void beginPurge(StatementExecutor executor) {}

  @Override
  boolean fitsOneStatement(int rowCount, long byteCount) {
    return rowCount == 1;
  }
}
