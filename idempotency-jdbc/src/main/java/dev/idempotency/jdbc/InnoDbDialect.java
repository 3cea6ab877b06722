package dev.idempotency.jdbc;

import static java.util.Objects.requireNonNull;

import dev.idempotency.spi.TransactionAbortedException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * MySQL and MariaDB, which differ in how a lock wait is limited. MariaDB accepts a timeout for one
 * statement. MySQL accepts it only for the session, so a blocked statement is cancelled instead.
 */
final class InnoDbDialect extends Dialect {

  private static final int RECORD_CHANGED = 1020;
  private static final int LOCK_WAIT_TIMEOUT = 1205;
  private static final int DEADLOCK = 1213;
  private static final int QUERY_INTERRUPTED = 1317;
  private static final int STATEMENT_TIMEOUT = 1969;
  private static final int LOCK_NOWAIT = 3572;

  private static final Duration MIN_WAIT = Duration.ofMillis(50);
  private static final Duration AUTO_COMMIT_WAIT = Duration.ofMillis(250);

  // The slowest rates at which a statement is assumed to be running, and not blocked.
  private static final int BYTES_PER_MILLISECOND = 2048;
  private static final int MILLISECONDS_PER_ROW = 4;

  private static final BoundSql SHOW_ERRORS = new BoundSql("SHOW ERRORS", List.of());

  /** Without SESSION, this applies only to the next transaction. */
  private static final String SET_ISOLATION = "SET TRANSACTION ISOLATION LEVEL ";

  private static final String IS_TABLE_VALID =
      """
      SELECT t.engine = 'InnoDB' AND (
        SELECT GROUP_CONCAT(s.column_name) FROM information_schema.statistics s
        WHERE s.table_schema = COALESCE(?, DATABASE()) AND s.table_name = ? AND s.non_unique = 0
      ) = 'id'
      FROM information_schema.tables t
      WHERE t.table_schema = COALESCE(?, DATABASE()) AND t.table_name = ?
      """;

  private final InnoDbStatements statements;
  private final InnoDbSettings settings;
  private final IdColumnFormat idColumnFormat;
  private final MySqlQueryCanceller canceller;
  private final @Nullable String defaultDatabase;
  private final StatementWrapper unlimitedWait;
  private final StatementWrapper oneSecondWait;
  private final StatementWrapper shortWait;
  private final StatementWrapper noWait;

  InnoDbDialect(Connection connection, TableName table, @Nullable ConnectionSupplier supplier)
      throws SQLException {
    super(table);
    statements = new InnoDbStatements(table.toString());
    settings = InnoDbSettings.read(connection);
    idColumnFormat =
        new IdColumnFormat(
            !settings.supportsUnicode(connection, table), IdColumnFormat.DEFAULT_LENGTH);
    canceller = new MySqlQueryCanceller(table, supplier);
    defaultDatabase = getCurrentDatabase(connection);
    unlimitedWait = settings.createWrapper();
    oneSecondWait = settings.createWrapper("innodb_lock_wait_timeout = 1");
    shortWait = settings.createWrapper("max_statement_time = 0.25");
    noWait = settings.createWrapper("innodb_lock_wait_timeout = 0");
  }

  @Override
  Dialect adaptToSession(Connection connection) throws SQLException {
    return new InnoDbDialect(connection, table, canceller.supplier());
  }

  @Override
  SqlStatements getStatements() {
    return statements;
  }

  @Override
  IdColumnFormat getIdColumnFormat() {
    return idColumnFormat;
  }

  @Override
  TableDefinition getTableDefinition() {
    return new SchemaScript("schema-mysql.sql");
  }

  @Override
  String getColumnList() {
    return super.getColumnList() + ", collisions";
  }

  @Override
  boolean isTableValid(Connection connection) throws SQLException {
    return queryBoolean(
        connection, IS_TABLE_VALID, table.schema(), table.name(), table.schema(), table.name());
  }

  @Override
  Optional<String> findNonDurableSetting(Connection connection) throws SQLException {
    return InnoDbSettings.read(connection).findNonDurableSetting();
  }

  @Override
  <T> List<T> query(StatementExecutor executor, BoundSql sql, SqlFunction<ResultSet, T> rowMapper)
      throws SQLException {
    // At every higher level, a SELECT in auto-commit mode reads committed rows without locks.
    if (settings.isReadUncommitted() && !executor.isInTransaction()) {
      executor.execute(SET_ISOLATION + "READ COMMITTED");
    }
    return executor.query(StatementWrapper.NONE, sql, rowMapper);
  }

  /**
   * In a transaction this is a locking read. A consistent read would start the snapshot before the
   * method has taken its own locks, so the method would read stale data.
   */
  @Override
  List<RecordRow> selectDuplicates(StatementExecutor executor, List<? extends RowParameters> rows)
      throws SQLException {
    return executor.isInTransaction()
        ? query(executor, statements.selectForUpdate(rows), RecordRow::read)
        : select(executor, rows);
  }

  /** At other levels, a read would block, see uncommitted rows, or start the snapshot. */
  @Override
  List<RecordRow> selectLocked(StatementExecutor executor, List<? extends RowParameters> rows)
      throws SQLException {
    if (!executor.isInTransaction()
        || executor.getIsolationLevel() == Connection.TRANSACTION_READ_COMMITTED) {
      return select(executor, rows);
    }
    boolean sameTable =
        table.schema() != null
            || Objects.equals(defaultDatabase, getCurrentDatabase(executor.getConnection()));
    return sameTable ? executor.getTransaction().selectOutsideTransaction(rows) : List.of();
  }

  @Override
  int writeClaims(
      StatementExecutor executor, BoundSql sql, List<ClaimParameters> claims, LockWaitMode mode)
      throws SQLException, RowLockedException {
    int rowCount = super.writeClaims(executor, sql, claims, mode);
    if (executor.isInTransaction() && claims.size() == 1) {
      executor.getTransaction().addOpenClaim(claims.getFirst());
    }
    return rowCount;
  }

  @Override
  String qualifyTable(Connection connection) throws SQLException {
    return table.qualify(getCurrentDatabase(connection), "`");
  }

  @Override
  int update(
      StatementExecutor executor,
      BoundSql sql,
      List<? extends RowParameters> rows,
      LockWaitMode lockWaitMode)
      throws SQLException, RowLockedException {
    try {
      return executor.isInTransaction()
          ? updateInTransaction(executor, sql, lockWaitMode)
          : updateInAutoCommitMode(executor, sql, rows, lockWaitMode);
    } catch (SQLException e) {
      // Connector/J reports a lock timeout and a deadlock with the same SQLSTATE.
      int errorCode = getServerErrorCode(executor, e);
      boolean rolledBack =
          switch (errorCode) {
            case DEADLOCK, RECORD_CHANGED -> true;
            case LOCK_WAIT_TIMEOUT -> settings.isRollbackOnTimeout();
            case QUERY_INTERRUPTED, STATEMENT_TIMEOUT, LOCK_NOWAIT -> false;
            default -> throw e;
          };
      if (rolledBack && executor.isInTransaction()) {
        throw errorCode == RECORD_CHANGED
            ? SqlErrors.translateSerializationFailure(e)
            : new TransactionAbortedException(e);
      }
      throw new RowLockedException(e);
    }
  }

  private int updateInTransaction(StatementExecutor executor, BoundSql sql, LockWaitMode mode)
      throws SQLException {
    if (settings.isMariaDb() && !settings.isRollbackOnTimeout()) {
      return executor.update(noWait, sql);
    }
    Duration timeout = mode == LockWaitMode.BOUNDED ? LockWaitMode.MAX_WAIT : MIN_WAIT;
    return executor.updateOrCancel(unlimitedWait, sql, timeout, canceller);
  }

  /** A BOUNDED write can time out on a slow server. The caller then repeats it with NO_WAIT. */
  private int updateInAutoCommitMode(
      StatementExecutor executor,
      BoundSql sql,
      List<? extends RowParameters> rows,
      LockWaitMode mode)
      throws SQLException {
    Duration executionTime =
        Duration.ofMillis(
            sql.estimateSize() / BYTES_PER_MILLISECOND + (long) rows.size() * MILLISECONDS_PER_ROW);
    if (settings.isMariaDb()) {
      StatementWrapper bounded =
          executionTime.compareTo(AUTO_COMMIT_WAIT) > 0 ? oneSecondWait : shortWait;
      return executor.update(mode == LockWaitMode.BOUNDED ? bounded : noWait, sql);
    }
    Duration timeout = AUTO_COMMIT_WAIT;
    if (mode == LockWaitMode.NO_WAIT) {
      executor.query(StatementWrapper.NONE, statements.lockNoWait(rows), _ -> true);
      timeout = LockWaitMode.MAX_WAIT;
    }
    return executor.updateOrCancel(
        StatementWrapper.NONE, sql, timeout.plus(executionTime), canceller);
  }

  /**
   * The driver does not track a USE statement, so the current database is tried first. The owner
   * token ensures that only the claimed row matches.
   */
  @Override
  int completeInTransaction(StatementExecutor executor, List<CompletionParameters> completions)
      throws SQLException {
    String claimTable = executor.getTransaction().getClaimTable(completions.getFirst());
    ClaimParameters claim = executor.getTransaction().removeOpenClaim(completions.getFirst());
    BoundSql sql =
        completions.size() == 1 && claim != null && claim.coversTtlOf(completions.getFirst())
            ? statements.completeKeepingExpiry(completions.getFirst())
            : statements.completeInTransaction(completions);
    try {
      int rowCount = executor.update(StatementWrapper.NONE, sql);
      if (rowCount > 0 || claimTable == null) {
        return rowCount;
      }
    } catch (SQLException e) {
      if (claimTable == null || !SqlErrors.isMissingTable(e)) {
        throw e;
      }
    }
    return executor.update(
        StatementWrapper.NONE,
        new InnoDbStatements(requireNonNull(claimTable)).completeInTransaction(completions));
  }

  /** READ COMMITTED takes no gap locks, but a statement-based binary log rejects its writes. */
  @Override
  void beginPurge(StatementExecutor executor) throws SQLException {
    try {
      executor.execute(
          SET_ISOLATION + (settings.isStatementBinlog() ? "REPEATABLE READ" : "READ COMMITTED"));
    } catch (SQLException e) {
      // Druid's wall filter rejects the statement, with no SQLSTATE. Any level is correct here.
      if (e.getSQLState() != null) {
        throw e;
      }
    }
  }

  @Override
  boolean locksDuplicates() {
    return true;
  }

  @Override
  int getMaxOutcomeBytes() {
    // A driver may send each byte as two hexadecimal digits.
    return Math.max(1, settings.getMaxPacketBytes() / 2 - 4096);
  }

  @Override
  boolean isReadOnly(Connection connection) throws SQLException {
    // The server lets an administrator write to a replica, which breaks replication.
    return super.isReadOnly(connection) || InnoDbSettings.read(connection).isReadOnly();
  }

  /**
   * After a cancellation, Connector/J reports any failure of the statement as "cancelled" with no
   * error code. That could hide a deadlock, so the code is read from the server.
   */
  private static int getServerErrorCode(StatementExecutor executor, SQLException e)
      throws SQLException {
    if (e.getSQLState() != null || e instanceof SQLTimeoutException) {
      return e.getErrorCode();
    }
    List<Integer> codes =
        executor.query(StatementWrapper.NONE, SHOW_ERRORS, row -> row.getInt("Code"));
    return codes.contains(DEADLOCK) ? DEADLOCK : codes.stream().findFirst().orElse(0);
  }

  /** Needs no round trip. A driver option determines which of the two getters has the name. */
  private static @Nullable String getCurrentDatabase(Connection connection) throws SQLException {
    String catalog = connection.getCatalog();
    return catalog != null && !catalog.equals("def") ? catalog : connection.getSchema();
  }
}
