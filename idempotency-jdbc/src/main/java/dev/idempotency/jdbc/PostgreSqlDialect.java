package dev.idempotency.jdbc;

import dev.idempotency.spi.TransactionAbortedException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.ClassUtils;
import org.springframework.util.ConcurrentLruCache;

/**
 * In PostgreSQL a lock timeout aborts the transaction, unless a savepoint was set. Savepoints are
 * expensive, so a single claim tries an advisory lock instead, which detects another single claim
 * of the same key without waiting.
 */
final class PostgreSqlDialect extends Dialect {

  private static final String LOCK_NOT_AVAILABLE = "55P03";
  private static final String NO_SUCH_SAVEPOINT = "3B001";
  private static final String DEADLOCK = "40P01";
  private static final String SERIALIZATION_FAILURE = "40001";

  /** The server's lock table holds 64 locks per connection by default. */
  private static final int MAX_ADVISORY_LOCKS = 32;

  private static final String IS_TABLE_VALID =
      """
      SELECT t.relpersistence = 'p' AND EXISTS (
        SELECT FROM pg_index i JOIN pg_attribute a ON a.attrelid = t.oid AND a.attname = 'id'
        WHERE i.indrelid = t.oid AND i.indisprimary AND i.indnkeyatts = 1 AND i.indkey[0] = a.attnum)
      FROM pg_class t
      WHERE t.oid = to_regclass(?)
      """;

  /** A pool may have overridden the default for this session only, so reset_val counts too. */
  private static final String HAS_SNAPSHOT_DEFAULT =
      """
      SELECT setting NOT LIKE 'read %' OR reset_val NOT LIKE 'read %' FROM pg_settings
      WHERE name = 'default_transaction_isolation'
      """;

  private static final String SELECT_ASYNCHRONOUS_COMMIT =
      "SELECT 'synchronous_commit=off' WHERE current_setting('synchronous_commit') = 'off'";

  /** With stale statistics, the planner would sort all expired rows for each batch. */
  private static final String SET_PURGE_PLAN =
      "SELECT set_config('enable_sort', 'off', true), set_config('enable_seqscan', 'off', true)";

  private record WrittenRow(String table, boolean serializable) {}

  private final PostgreSqlStatements statements;
  private final ConcurrentLruCache<String, PostgreSqlStatements> statementsByTable =
      new ConcurrentLruCache<>(1024, PostgreSqlStatements::new);
  private final IdColumnFormat idColumnFormat;
  private final boolean multipleStatementsSupported;
  private final boolean requestIsOneTransaction;

  /** Whether the default isolation level is above READ COMMITTED. */
  private volatile boolean snapshotDefault;

  PostgreSqlDialect(Connection connection, TableName table) throws SQLException {
    super(table);
    statements = new PostgreSqlStatements(table.toString());
    boolean utf8 = queryBoolean(connection, "SELECT current_setting('server_encoding') = 'UTF8'");
    idColumnFormat = new IdColumnFormat(!utf8, Integer.MAX_VALUE);
    // With prepareThreshold=-1, pgjdbc confuses the result formats of statements in one request.
    multipleStatementsSupported =
        !getDriverSetting(connection, "getPrepareThreshold").startsWith("-");
    requestIsOneTransaction =
        multipleStatementsSupported
            && !getDriverSetting(connection, "getPreferQueryMode").equals("SIMPLE");
    snapshotDefault = queryBoolean(connection, HAS_SNAPSHOT_DEFAULT);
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
    return new SchemaScript("schema-postgresql.sql");
  }

  @Override
  boolean isTableValid(Connection connection) throws SQLException {
    return queryBoolean(connection, IS_TABLE_VALID, table.toString());
  }

  @Override
  Optional<String> findNonDurableSetting(Connection connection) throws SQLException {
    return queryList(connection, SELECT_ASYNCHRONOUS_COMMIT, row -> row.getString(1)).stream()
        .findFirst();
  }

  @Override
  boolean isReadOnly(Connection connection) throws SQLException {
    return super.isReadOnly(connection)
        || queryBoolean(connection, "SELECT current_setting('transaction_read_only') = 'on'");
  }

  @Override
  <T> List<T> query(StatementExecutor executor, BoundSql sql, SqlFunction<ResultSet, T> rowMapper)
      throws SQLException {
    return execute(
        executor, PostgreSqlLocalSettings.NONE, wrapper -> executor.query(wrapper, sql, rowMapper));
  }

  @Override
  List<RecordRow> select(StatementExecutor executor, List<? extends RowParameters> rows)
      throws SQLException {
    PostgreSqlLocalSettings settings = PostgreSqlLocalSettings.NONE;
    if (!executor.isInTransaction()) {
      settings = rows.size() > 1 ? PostgreSqlLocalSettings.AUTO_COMMIT : settings;
    } else if (rows.size() > 1
        || getExpectedIsolationLevel() == Connection.TRANSACTION_SERIALIZABLE) {
      // At SERIALIZABLE, a sequential scan takes a predicate lock on the whole table.
      settings = PostgreSqlLocalSettings.JOINED;
    }
    BoundSql sql = statements.select(rows);
    return execute(executor, settings, wrapper -> executor.query(wrapper, sql, RecordRow::read));
  }

  @Override
  boolean insert(StatementExecutor executor, List<ClaimParameters> claims, LockWaitMode mode)
      throws SQLException, RowLockedException {
    if (executor.isInTransaction()
        && claims.size() == 1
        && mode == LockWaitMode.BOUNDED
        && executor.getTransaction().tryAddAdvisoryLock(claims.getFirst(), MAX_ADVISORY_LOCKS)) {
      BoundSql sql = statements.insertUnlessLocked(claims.getFirst());
      try {
        return writeAndRecordTable(executor, StatementWrapper.NONE, sql, claims) == 1;
      } catch (SQLException e) {
        if (SqlErrors.getState(e).equals(SERIALIZATION_FAILURE)) {
          throw SqlErrors.translateSerializationFailure(e);
        }
        if (isConflict(e)) {
          throw new TransactionAbortedException(e);
        }
        throw e;
      }
    }
    return isSingleAutoCommitWrite(executor, claims, mode)
        ? updateWithOwnTimeout(executor, statements.insertWithTimeout(claims.getFirst())) == 1
        : super.insert(executor, claims, mode);
  }

  @Override
  void tryReserve(StatementExecutor executor, ClaimParameters claim, boolean skipRead)
      throws SQLException {
    if (multipleStatementsSupported
        && getExpectedIsolationLevel() <= Connection.TRANSACTION_READ_COMMITTED
        && executor.getTransaction().tryAddAdvisoryLock(claim, MAX_ADVISORY_LOCKS)) {
      BoundSql sql = skipRead ? statements.lock(claim) : statements.lockAndSelect(claim);
      PostgreSqlReservations.reserve(executor, sql, claim);
    }
  }

  @Override
  int writeClaims(
      StatementExecutor executor, BoundSql sql, List<ClaimParameters> claims, LockWaitMode mode)
      throws SQLException, RowLockedException {
    return executor.isInTransaction()
        ? write(executor, mode, wrapper -> writeAndRecordTable(executor, wrapper, sql, claims))
        : update(executor, sql, claims, mode);
  }

  @Override
  int update(
      StatementExecutor executor,
      BoundSql sql,
      List<? extends RowParameters> rows,
      LockWaitMode lockWaitMode)
      throws SQLException, RowLockedException {
    return isSingleAutoCommitWrite(executor, rows, lockWaitMode)
            && rows.getFirst() instanceof CompletionParameters completion
        ? updateWithOwnTimeout(executor, statements.completeWithTimeout(completion))
        : write(executor, lockWaitMode, wrapper -> executor.update(wrapper, sql));
  }

  private static boolean isSingleAutoCommitWrite(
      StatementExecutor executor, List<?> rows, LockWaitMode mode) {
    return !executor.isInTransaction() && rows.size() == 1 && mode == LockWaitMode.BOUNDED;
  }

  private int updateWithOwnTimeout(StatementExecutor executor, BoundSql sql)
      throws SQLException, RowLockedException {
    return write(executor, PostgreSqlLocalSettings.NONE, wrapper -> executor.update(wrapper, sql));
  }

  @Override
  int completeInTransaction(StatementExecutor executor, List<CompletionParameters> completions)
      throws SQLException {
    String claimTable = executor.getTransaction().getClaimTable(completions.getFirst());
    PostgreSqlStatements target =
        claimTable == null ? statements : statementsByTable.get(claimTable);
    ClaimParameters reserved = executor.getTransaction().removeOpenClaim(completions.getFirst());
    if (reserved != null) {
      return PostgreSqlReservations.complete(executor, target, reserved, completions.getFirst());
    }
    if (!executor.getTransaction().isSerializable()) {
      return execute(
          executor,
          completions.size() > 1 ? PostgreSqlLocalSettings.JOINED : PostgreSqlLocalSettings.NONE,
          wrapper -> executor.update(wrapper, target.completeInTransaction(completions)));
    }
    BoundSql upsert = target.completeByUpsert(completions);
    List<Integer> attempts = query(executor, upsert, row -> row.getInt(1));
    return attempts.contains(0)
        ? attempts.size()
            - executor.update(StatementWrapper.NONE, target.deletePlaceholders(completions))
        : attempts.size();
  }

  @Override
  void beginPurge(StatementExecutor executor) throws SQLException {
    executor.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED");
    executor.execute(SET_PURGE_PLAN);
  }

  private int writeAndRecordTable(
      StatementExecutor executor,
      StatementWrapper wrapper,
      BoundSql sql,
      List<ClaimParameters> rows)
      throws SQLException {
    List<WrittenRow> written =
        executor.query(
            wrapper,
            statements.appendReturningTable(sql),
            row -> new WrittenRow(row.getString(1), row.getBoolean(2)));
    if (!written.isEmpty()) {
      executor.getTransaction().setClaimTable(rows, written.getFirst().table());
      executor.getTransaction().setSerializable(written.getFirst().serializable());
    }
    return written.size();
  }

  private int write(
      StatementExecutor executor, LockWaitMode mode, SqlFunction<StatementWrapper, Integer> write)
      throws SQLException, RowLockedException {
    boolean bounded = mode == LockWaitMode.BOUNDED;
    PostgreSqlLocalSettings settings;
    if (executor.isInTransaction()) {
      settings =
          bounded ? PostgreSqlLocalSettings.SAVEPOINT : PostgreSqlLocalSettings.SAVEPOINT_NO_WAIT;
    } else {
      settings =
          bounded
              ? PostgreSqlLocalSettings.AUTO_COMMIT
              : PostgreSqlLocalSettings.AUTO_COMMIT_NO_WAIT;
    }
    return write(executor, settings, write);
  }

  private int write(
      StatementExecutor executor,
      PostgreSqlLocalSettings settings,
      SqlFunction<StatementWrapper, Integer> write)
      throws SQLException, RowLockedException {
    try {
      return execute(executor, settings, write);
    } catch (SQLException e) {
      if (!isConflict(e)) {
        throw e;
      }
      if (executor.isInTransaction()) {
        rollBackToSavepoint(executor);
      }
      throw new RowLockedException(e);
    }
  }

  private <T> T execute(
      StatementExecutor executor,
      PostgreSqlLocalSettings settings,
      SqlFunction<StatementWrapper, T> statement)
      throws SQLException {
    boolean explicitTransaction =
        !executor.isInTransaction() && (snapshotDefault || !requestIsOneTransaction);
    try {
      return send(executor, explicitTransaction ? settings.addTransaction() : settings, statement);
    } catch (SQLException e) {
      if (explicitTransaction && !SqlErrors.getState(e).startsWith("08")) {
        executor.execute("ROLLBACK");
      }
      if (SqlErrors.getState(e).equals(SERIALIZATION_FAILURE)) {
        if (executor.isInTransaction()) {
          throw SqlErrors.translateSerializationFailure(e);
        }
        snapshotDefault = true; // The default was raised after start-up.
      }
      throw e;
    }
  }

  private <T> T send(
      StatementExecutor executor,
      PostgreSqlLocalSettings settings,
      SqlFunction<StatementWrapper, T> statement)
      throws SQLException {
    if (multipleStatementsSupported) {
      return statement.apply(settings.wrapper());
    }
    for (String sql : settings.before()) {
      executor.execute(sql);
    }
    T result = statement.apply(StatementWrapper.NONE);
    for (String sql : settings.after()) {
      executor.execute(sql);
    }
    return result;
  }

  private static void rollBackToSavepoint(StatementExecutor executor) throws SQLException {
    try {
      executor.execute("ROLLBACK TO SAVEPOINT idempotency; RELEASE SAVEPOINT idempotency");
    } catch (SQLException e) {
      // With autosave=always, the driver may have rolled back to an earlier savepoint of its own.
      if (!SqlErrors.getState(e).equals(NO_SUCH_SAVEPOINT)) {
        throw e;
      }
    }
  }

  /** Avoids {@link Connection#getTransactionIsolation}, which costs a round trip. */
  private int getExpectedIsolationLevel() {
    Integer declared = TransactionSynchronizationManager.getCurrentTransactionIsolationLevel();
    if (declared != null) {
      return declared;
    }
    return snapshotDefault
        ? Connection.TRANSACTION_SERIALIZABLE
        : Connection.TRANSACTION_READ_COMMITTED;
  }

  private static boolean isConflict(SQLException e) {
    return switch (SqlErrors.getState(e)) {
      case LOCK_NOT_AVAILABLE, DEADLOCK, SERIALIZATION_FAILURE -> true;
      default -> false;
    };
  }

  /** Returns the result of a getter of pgjdbc's PGConnection, or "" with another driver. */
  private static String getDriverSetting(Connection connection, String getter) throws SQLException {
    try {
      Class<?> type = ClassUtils.forName("org.postgresql.PGConnection", null);
      return connection.isWrapperFor(type)
          ? String.valueOf(type.getMethod(getter).invoke(connection.unwrap(type)))
          : "";
    } catch (ReflectiveOperationException _) {
      return "";
    }
  }
}
