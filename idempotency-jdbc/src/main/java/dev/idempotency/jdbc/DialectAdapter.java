package dev.idempotency.jdbc;

import dev.idempotency.jdbc.JdbcDialect.ErrorKind;
import dev.idempotency.spi.StoreConfigurationException;
import dev.idempotency.spi.TransactionAbortedException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** Executes {@link StandardSqlStatements} on the database that a {@link JdbcDialect} describes. */
final class DialectAdapter extends Dialect {

  private static final Duration AUTO_COMMIT_LOCK_TIMEOUT = Duration.ofMillis(250);

  /** A cancellation also ends a statement that is not blocked, so it allows time to execute. */
  private static final Duration MIN_CANCEL_DELAY = Duration.ofMillis(100);

  private static final long CANCEL_DELAY_BYTES_PER_MILLI = 1024;

  /** After this time, a purge leaves the rest of a batch with locked rows to the next purge. */
  private static final Duration MAX_PURGE_RETRY_TIME = Duration.ofSeconds(3);

  private static final IdColumnFormat ID_COLUMN_FORMAT =
      new IdColumnFormat(false, IdColumnFormat.DEFAULT_LENGTH);

  private final JdbcDialect dialect;
  private final StandardSqlStatements statements;
  private final String identifierQuote;

  DialectAdapter(JdbcDialect dialect, Connection connection, TableName table) throws SQLException {
    super(table);
    this.dialect = dialect;
    this.statements = new StandardSqlStatements(dialect, table.toString());
    this.identifierQuote = connection.getMetaData().getIdentifierQuoteString().strip();
    Optional<String> setting = dialect.findMissingSetting(connection);
    if (setting.isPresent()) {
      throw new StoreConfigurationException(
          "The database lacks a setting that %s requires.".formatted(dialect.getClass().getName()),
          "Configure the database with %s.".formatted(setting.get()),
          null);
    }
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
    return new TableDefinition() {
      @Override
      public void createTable(Connection connection, TableName name) throws SQLException {
        try (Statement statement = connection.createStatement()) {
          for (String sql : dialect.getSchemaStatements(name.toString())) {
            statement.execute(sql);
          }
        }
      }

      @Override
      public String describeSource() {
        return "the schema statements of " + dialect.getClass().getName();
      }
    };
  }

  @Override
  boolean isMissingTable(SQLException e) {
    return dialect.classifyError(e) == ErrorKind.MISSING_TABLE;
  }

  @Override
  boolean isTableValid(Connection connection) throws SQLException {
    return TableKeys.isIdOnlyKey(connection, table);
  }

  @Override
  Optional<String> findNonDurableSetting(Connection connection) throws SQLException {
    return dialect.findNonDurableSetting(connection);
  }

  @Override
  <T> List<T> query(StatementExecutor executor, BoundSql sql, SqlFunction<ResultSet, T> rowMapper)
      throws SQLException {
    executor.rejectReadUncommitted("the database");
    try {
      return executor.query(StatementWrapper.NONE, sql, rowMapper);
    } catch (SQLException e) {
      throw translateError(executor, e);
    }
  }

  @Override
  List<RecordRow> selectDuplicates(StatementExecutor executor, List<? extends RowParameters> rows)
      throws SQLException {
    List<RecordRow> found = select(executor, rows);
    if (found.isEmpty() && executor.hasSnapshot()) {
      throw SqlErrors.translateSerializationFailure(
          new SQLException("The record is newer than the transaction's snapshot", "40001"));
    }
    return found;
  }

  @Override
  String qualifyTable(Connection connection) throws SQLException {
    return table.qualify(connection.getSchema(), identifierQuote);
  }

  /** Returns 0 for a duplicate key. */
  @Override
  int update(
      StatementExecutor executor,
      BoundSql sql,
      List<? extends RowParameters> rows,
      LockWaitMode lockWaitMode)
      throws SQLException, RowLockedException {
    // Not released, because some drivers cannot release one. It ends with the transaction.
    Savepoint savepoint =
        executor.isInTransaction() ? executor.getConnection().setSavepoint() : null;
    try {
      return updateWithLockTimeout(executor, sql, lockWaitMode);
    } catch (SQLException e) {
      ErrorKind kind = dialect.classifyError(e);
      boolean retryableConflict = savepoint == null && isTransactionConflict(kind);
      if (kind != ErrorKind.DUPLICATE_KEY && kind != ErrorKind.LOCK_TIMEOUT && !retryableConflict) {
        throw translateError(executor, e);
      }
      if (savepoint != null) {
        rollBackToSavepoint(executor, savepoint, e);
      }
      if (kind == ErrorKind.DUPLICATE_KEY) {
        return 0;
      }
      throw new RowLockedException(e);
    }
  }

  @Override
  int completeInTransaction(StatementExecutor executor, List<CompletionParameters> completions)
      throws SQLException {
    String claimTable = executor.getTransaction().getClaimTable(completions.getFirst());
    SqlStatements target =
        claimTable == null ? statements : new StandardSqlStatements(dialect, claimTable);
    try {
      return executor.update(StatementWrapper.NONE, target.completeInTransaction(completions));
    } catch (SQLException e) {
      throw translateError(executor, e);
    }
  }

  @Override
  void beginPurge(StatementExecutor executor) {}

  /** Each statement commits, so a blocked one holds no locks of an earlier one. */
  @Override
  int deleteExpired(StatementExecutor executor, List<RowParameters> rows) throws SQLException {
    QueryDeadline retryDeadline = QueryDeadline.start(MAX_PURGE_RETRY_TIME);
    return DataSourceRegistry.executeInAutoCommitMode(
        executor.getConnection(), _ -> deleteUnlocked(executor, rows, retryDeadline));
  }

  /** Isolates the locked rows by bisection. */
  private int deleteUnlocked(
      StatementExecutor executor, List<RowParameters> rows, QueryDeadline retryDeadline)
      throws SQLException {
    executor.restartDeadline();
    try {
      return update(executor, statements.deleteExpired(rows), rows, LockWaitMode.NO_WAIT);
    } catch (RowLockedException _) {
      int middle = rows.size() / 2;
      return middle == 0 || retryDeadline.isExpired()
          ? 0
          : deleteUnlocked(executor, rows.subList(0, middle), retryDeadline)
              + deleteUnlocked(executor, rows.subList(middle, rows.size()), retryDeadline);
    }
  }

  /** A failed statement may retain its lock on the existing row, as in InnoDB. */
  @Override
  boolean locksDuplicates() {
    return true;
  }

  @Override
  boolean fitsOneStatement(int rowCount, long byteCount) {
    return rowCount == 1;
  }

  @Override
  int getMaxOutcomeBytes() {
    return Math.min(super.getMaxOutcomeBytes(), dialect.getMaxOutcomeBytes());
  }

  private int updateWithLockTimeout(StatementExecutor executor, BoundSql sql, LockWaitMode mode)
      throws SQLException {
    Duration timeout =
        switch (mode) {
          case BOUNDED ->
              executor.isInTransaction() ? LockWaitMode.MAX_WAIT : AUTO_COMMIT_LOCK_TIMEOUT;
          case NO_WAIT -> Duration.ZERO;
        };
    Optional<String> limited = dialect.addLockTimeout(sql.text(), timeout);
    if (limited.isPresent()) {
      return executor.update(StatementWrapper.NONE, new BoundSql(limited.get(), sql.values()));
    }
    long delayMillis = Math.max(timeout.toMillis(), MIN_CANCEL_DELAY.toMillis());
    return executor.updateOrCancelRepeatedly(
        sql, Duration.ofMillis(delayMillis + sql.estimateSize() / CANCEL_DELAY_BYTES_PER_MILLI));
  }

  /**
   * Makes the transaction usable on a database that aborts it at any error. Fails if the database
   * has rolled it back, in which case later statements would silently commit without earlier ones.
   */
  private static void rollBackToSavepoint(
      StatementExecutor executor, Savepoint savepoint, SQLException cause) throws SQLException {
    Connection connection = executor.getConnection();
    try {
      connection.rollback(savepoint);
    } catch (SQLException e) {
      cause.addSuppressed(e);
      throw new TransactionAbortedException(cause);
    }
  }

  /**
   * Throws if {@code e} aborts the transaction. Otherwise returns it with an SQLSTATE that {@link
   * SqlErrors} classifies as the dialect does, and without its vendor code, which is not MySQL's.
   */
  private SQLException translateError(StatementExecutor executor, SQLException e)
      throws SQLException {
    ErrorKind kind = dialect.classifyError(e);
    if (executor.isInTransaction() && isTransactionConflict(kind)) {
      // Some databases report both kinds with one code.
      throw kind == ErrorKind.SERIALIZATION_FAILURE && executor.hasSnapshot()
          ? SqlErrors.translateSerializationFailure(e)
          : new TransactionAbortedException(e);
    }
    String state =
        switch (kind) {
          case MISSING_TABLE -> "42S02";
          case PERMANENT -> "42000";
          case TRANSIENT, LOCK_TIMEOUT, DEADLOCK, SERIALIZATION_FAILURE -> "HY000";
          case DUPLICATE_KEY, OTHER -> e.getSQLState();
        };
    return new SQLException(e.getMessage(), state, e);
  }

  private static boolean isTransactionConflict(ErrorKind kind) {
    return kind == ErrorKind.DEADLOCK || kind == ErrorKind.SERIALIZATION_FAILURE;
  }
}
