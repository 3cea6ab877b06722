package dev.idempotency.jdbc;

import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * Describes a database to {@link JdbcStore}. The store writes standard SQL and makes every
 * decision; a dialect supplies what the standard leaves to the vendor.
 *
 * <p>Declare an implementation as a bean, or pass it to {@link JdbcStore.Builder#dialects}. It must
 * be thread-safe. Test it by extending {@code JdbcDialectContract} of {@code idempotency-test}.
 *
 * <p>The database must have row locks, savepoints, and reads that return the committed version of a
 * locked row without waiting.
 */
public interface JdbcDialect {

  /** The meaning of an {@link SQLException} of one of the store's statements. */
  enum ErrorKind {

    /** An insert violated the primary key. */
    DUPLICATE_KEY,

    /** The statement was cancelled, or its lock timeout elapsed. */
    LOCK_TIMEOUT,

    /** The database aborted the statement or the transaction to resolve a deadlock. */
    DEADLOCK,

    /** The statement conflicts with a write that is newer than the transaction's snapshot. */
    SERIALIZATION_FAILURE,

    /** The table does not exist. */
    MISSING_TABLE,

    /** No retry can succeed, as with a denied privilege. */
    PERMANENT,

    /** A retry can succeed, although the SQLSTATE indicates a permanent error. */
    TRANSIENT,

    /** Any other error. The store classifies it by its SQLSTATE. */
    OTHER
  }

  /** Returns true if this dialect applies to the database. Must not query the server. */
  boolean supports(DatabaseMetaData metaData) throws SQLException;

  /**
   * Returns the statements that create the table, with its primary key on {@code id}, and an index
   * on {@code expires_at}. The three time columns are 64-bit integers.
   *
   * @param table {@code name} or {@code schema.name}, which needs no quotes
   */
  List<String> getSchemaStatements(String table);

  /**
   * Returns an SQL expression for the server's time, as an integer number of microseconds since
   * 1970-01-01T00:00Z. It must advance within a transaction, and ignore the session's time zone.
   */
  String getCurrentTimeExpression();

  /** Returns the meaning of {@code error}. */
  ErrorKind classifyError(SQLException error);

  /**
   * Returns the write {@code statement} with a lock timeout that the server enforces, and that
   * affects no later statement. By default there is none, and the store limits the wait with {@link
   * java.sql.Statement#cancel}.
   *
   * @param timeout at most one second, and zero for no wait; it may be rounded
   */
  default Optional<String> addLockTimeout(String statement, Duration timeout) {
    return Optional.empty();
  }

  /**
   * Returns {@code query}, which ends with an ORDER BY clause, limited to {@code rowCount} rows.
   *
   * @param rowCount at least 1
   */
  default String addRowLimit(String query, long rowCount) {
    return query + " OFFSET 0 ROWS FETCH NEXT " + rowCount + " ROWS ONLY";
  }

  /** Returns the text that follows the table name in each query. The default is empty. */
  default String getReadHint() {
    return "";
  }

  /** Returns false if the driver lacks {@link Connection#setNetworkTimeout}. */
  default boolean supportsNetworkTimeout() {
    return true;
  }

  /** Returns the size of the largest value of the column {@code outcome}. */
  default int getMaxOutcomeBytes() {
    return Integer.MAX_VALUE;
  }

  /**
   * Returns a setting that the store requires and the database lacks, such as {@code
   * hsqldb.tx=mvcc}. The store then refuses the database.
   */
  default Optional<String> findMissingSetting(Connection connection) throws SQLException {
    return Optional.empty();
  }

  /**
   * Returns the setting with which a crash of the database loses commits, if it has one. The store
   * then refuses {@code onUncertain = HOLD}.
   */
  default Optional<String> findNonDurableSetting(Connection connection) throws SQLException {
    return Optional.empty();
  }
}
