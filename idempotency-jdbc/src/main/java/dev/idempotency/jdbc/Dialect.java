package dev.idempotency.jdbc;

import dev.idempotency.spi.StoreConfigurationException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Executes {@link SqlStatements} on one kind of database: limits lock waits and maps errors. */
abstract class Dialect {

  private static final int MAX_ROWS_PER_STATEMENT = 256;
  private static final long MAX_BYTES_PER_STATEMENT = 1 << 20;

  /** In its text form, an outcome of this size is within the 1 GB limits of PostgreSQL and H2. */
  private static final int MAX_OUTCOME_BYTES = 500_000_000;

  final TableName table;

  Dialect(TableName table) {
    this.table = table;
  }

  /**
   * Reads the server's settings.
   *
   * @param supplier opens another connection to the same server; null if there is no way to
   */
  static Dialect detect(
      Connection connection,
      TableName table,
      @Nullable ConnectionSupplier supplier,
      CustomDialects customDialects)
      throws SQLException {
    Optional<JdbcDialect> custom = customDialects.findDialect(connection);
    if (custom.isPresent()) {
      return new DialectAdapter(custom.get(), connection, table);
    }
    String product = connection.getMetaData().getDatabaseProductName();
    return switch (product) {
      case "PostgreSQL" -> new PostgreSqlDialect(connection, table);
      case "MySQL", "MariaDB" -> new InnoDbDialect(connection, table, supplier);
      case "H2" -> new H2Dialect(table);
      default ->
          throw new StoreConfigurationException(
              "The JDBC store does not support " + product + ".",
              "Define a JdbcDialect bean for it, as docs/writing-a-dialect.md describes, set"
                  + " idempotency.jdbc.data-source to a DataSource for MySQL, MariaDB, PostgreSQL"
                  + " or H2, or select another store with idempotency.store.",
              null);
    };
  }

  /** Returns the dialect for {@code connection}, whose session settings may differ from these. */
  Dialect adaptToSession(Connection connection) throws SQLException {
    return this;
  }

  abstract SqlStatements getStatements();

  abstract IdColumnFormat getIdColumnFormat();

  abstract TableDefinition getTableDefinition();

  boolean isMissingTable(SQLException e) {
    return SqlErrors.isMissingTable(e);
  }

  /** Returns the columns that the table must have. */
  String getColumnList() {
    return "id, operation, scope, idempotency_key, request_hash, status, owner_token, attempt,"
        + " lease_until, expires_at, created_at, trace_id, outcome";
  }

  /** Returns true if the table is durable and transactional, and {@code id} is its primary key. */
  abstract boolean isTableValid(Connection connection) throws SQLException;

  /** Returns the setting with which a crash loses committed writes, if the server has one. */
  abstract Optional<String> findNonDurableSetting(Connection connection) throws SQLException;

  /** Executes a query. Outside a transaction, it reads only committed rows. */
  abstract <T> List<T> query(
      StatementExecutor executor, BoundSql sql, SqlFunction<ResultSet, T> rowMapper)
      throws SQLException;

  /** Executes a write of {@code rows} that others may have locked, and returns its row count. */
  abstract int update(
      StatementExecutor executor,
      BoundSql sql,
      List<? extends RowParameters> rows,
      LockWaitMode lockWaitMode)
      throws SQLException, RowLockedException;

  /** Completes rows that the transaction has locked, in the table where it claimed them. */
  abstract int completeInTransaction(
      StatementExecutor executor, List<CompletionParameters> completions) throws SQLException;

  /** Configures the transaction that purges one batch, before its first statement. */
  abstract void beginPurge(StatementExecutor executor) throws SQLException;

  /** Deletes those of the rows that are still expired and not locked, and returns their number. */
  int deleteExpired(StatementExecutor executor, List<RowParameters> rows) throws SQLException {
    List<RowParameters> locked =
        executor.query(
            StatementWrapper.NONE,
            getStatements().lockExpired(rows),
            row -> new RowParameters(row.getBytes(1)));
    return locked.isEmpty()
        ? 0
        : executor.update(StatementWrapper.NONE, getStatements().deleteExpired(locked));
  }

  List<RecordRow> select(StatementExecutor executor, List<? extends RowParameters> rows)
      throws SQLException {
    return query(executor, getStatements().select(rows), RecordRow::read);
  }

  /** Selects the rows that an insert has just found to exist. */
  List<RecordRow> selectDuplicates(StatementExecutor executor, List<? extends RowParameters> rows)
      throws SQLException {
    return select(executor, rows);
  }

  /** Selects the committed version of locked rows. It may omit rows that it cannot read safely. */
  List<RecordRow> selectLocked(StatementExecutor executor, List<? extends RowParameters> rows)
      throws SQLException {
    return select(executor, rows);
  }

  /** Inserts the rows that do not exist, and returns true if that was all of them. */
  boolean insert(StatementExecutor executor, List<ClaimParameters> claims, LockWaitMode mode)
      throws SQLException, RowLockedException {
    return writeClaims(executor, getStatements().insert(claims), claims, mode) == claims.size();
  }

  /**
   * Tries to settle a claim in a transaction without a write: by finding its record, or by locking
   * its key for a later {@link #completeInTransaction}. Otherwise leaves it pending.
   *
   * @param skipRead whether only the completion has to detect an existing record
   */
  void tryReserve(StatementExecutor executor, ClaimParameters claim, boolean skipRead)
      throws SQLException {}

  /** Like {@link #update}. In a transaction, it also records which table it wrote. */
  int writeClaims(
      StatementExecutor executor, BoundSql sql, List<ClaimParameters> claims, LockWaitMode mode)
      throws SQLException, RowLockedException {
    if (executor.isInTransaction() && table.schema() == null) {
      executor.getTransaction().setClaimTable(claims, qualifyTable(executor.getConnection()));
    }
    return update(executor, sql, claims, mode);
  }

  /** Returns the table's name in the current schema of {@code connection}. */
  String qualifyTable(Connection connection) throws SQLException {
    return table.qualify(connection.getSchema(), "\"");
  }

  /** Returns true if an insert locks the existing row with the same id. */
  boolean locksDuplicates() {
    return false;
  }

  boolean fitsOneStatement(int rowCount, long byteCount) {
    return rowCount <= MAX_ROWS_PER_STATEMENT
        && byteCount <= Math.min(MAX_BYTES_PER_STATEMENT, getMaxOutcomeBytes());
  }

  int getMaxOutcomeBytes() {
    return MAX_OUTCOME_BYTES;
  }

  /** Returns true for a replica, which must receive all its changes from its primary. */
  boolean isReadOnly(Connection connection) throws SQLException {
    return connection.isReadOnly();
  }

  /** Returns false if the first column of the query's first row is false. */
  static boolean queryBoolean(Connection connection, String sql, @Nullable String... arguments)
      throws SQLException {
    return queryList(connection, sql, row -> row.getBoolean(1), arguments).stream()
        .findFirst()
        .orElse(true);
  }

  static <T> List<T> queryList(
      Connection connection,
      String sql,
      SqlFunction<ResultSet, T> rowMapper,
      @Nullable String... arguments)
      throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      for (int index = 0; index < arguments.length; index++) {
        statement.setString(index + 1, arguments[index]);
      }
      List<T> rows = new ArrayList<>();
      try (ResultSet result = statement.executeQuery()) {
        while (result.next()) {
          rows.add(rowMapper.apply(result));
        }
      }
      return rows;
    }
  }
}
