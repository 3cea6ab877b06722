package dev.idempotency.jdbc;

import static java.util.Objects.requireNonNullElse;

import dev.idempotency.spi.PermanentStoreException;
import dev.idempotency.spi.TransactionAbortedException;
import java.sql.SQLException;
import java.util.Set;
import org.springframework.dao.CannotAcquireLockException;
import org.springframework.dao.TransientDataAccessResourceException;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Classifies an SQLException. An error that is not listed here is transient. */
final class SqlErrors {

  /** SQLSTATE classes: data exception, constraint violation, check option, error in a trigger. */
  private static final Set<String> ROW_CLASSES = Set.of("22", "23", "44", "45", "P0");

  /**
   * SQLSTATE classes: unsupported feature, cardinality, routine errors, unknown database or schema,
   * syntax error or denied access, program limit.
   */
  private static final Set<String> STATEMENT_CLASSES =
      Set.of("0A", "21", "2F", "38", "39", "3D", "3F", "42", "54");

  /** H2's unknown schema and missing right, and PostgreSQL's "current transaction is aborted". */
  private static final Set<String> STATEMENT_STATES = Set.of("90079", "90096", "25P02");

  private static final Set<String> MISSING_TABLE_STATES =
      Set.of("42P01", "42S02", "42S03", "42S04", "90079");

  private static final Set<String> ENCODING_STATES = Set.of("22021", "22P05");

  private static final int MYSQL_INCORRECT_STRING_VALUE = 1366;
  private static final int MYSQL_CHECK_VIOLATED = 3819;

  /** Packet too large, illegal mix of collations, column without default, binary log format. */
  private static final Set<Integer> MYSQL_STATEMENT_CODES = Set.of(1153, 1267, 1364, 1665);

  /** Limits on a user's connections and queries, which have the SQLSTATE 42000. */
  private static final Set<Integer> MYSQL_USER_LIMIT_CODES = Set.of(1203, 1226);

  /** A pooler gave the client a server session that already has the prepared statement. */
  private static final String POSTGRESQL_DUPLICATE_STATEMENT = "42P05";

  private SqlErrors() {}

  /** Returns true if the values of one row caused the error, so other rows can be written. */
  static boolean isCausedByRow(SQLException e) {
    return ROW_CLASSES.contains(getStateClass(e))
        || e.getErrorCode() == MYSQL_INCORRECT_STRING_VALUE
        || e.getErrorCode() == MYSQL_CHECK_VIOLATED;
  }

  static boolean isEncodingError(SQLException e) {
    return ENCODING_STATES.contains(getState(e))
        || e.getErrorCode() == MYSQL_INCORRECT_STRING_VALUE;
  }

  static boolean isMissingTable(SQLException e) {
    return MISSING_TABLE_STATES.contains(getState(e));
  }

  static boolean isPermanent(SQLException e) {
    if (MYSQL_USER_LIMIT_CODES.contains(e.getErrorCode())
        || getState(e).equals(POSTGRESQL_DUPLICATE_STATEMENT)) {
      return false;
    }
    return isCausedByRow(e)
        || STATEMENT_CLASSES.contains(getStateClass(e))
        || STATEMENT_STATES.contains(getState(e))
        || MYSQL_STATEMENT_CODES.contains(e.getErrorCode());
  }

  static RuntimeException translate(String method, SQLException e) {
    if (!isPermanent(e)) {
      return new TransientDataAccessResourceException(
          "JdbcStore.%s failed with SQLSTATE %s: %s"
              .formatted(method, e.getSQLState(), e.getMessage()),
          e);
    }
    String fix =
        isMissingTable(e)
            ? " Create the table in each schema that the connections use, or add the schema to"
                + " idempotency.jdbc.table-name."
            : "";
    return new PermanentStoreException(
        "JdbcStore.%s failed with SQLSTATE %s: %s.%s"
            .formatted(method, e.getSQLState(), e.getMessage(), fix),
        e);
  }

  /**
   * Translates an error in the application's transaction. A write to a read-only session is
   * permanent only if the application declared it so; otherwise it indicates a failover.
   */
  static RuntimeException translateInTransaction(String method, SQLException e) {
    // Connector/J rejects the write itself, with S1009.
    if ((getState(e).equals("25006") || getState(e).equals("S1009"))
        && TransactionSynchronizationManager.isCurrentTransactionReadOnly()) {
      return new PermanentStoreException(
          "JdbcStore.%s cannot write in a transaction with readOnly=true. Remove readOnly, or set mode=LEASED."
              .formatted(method),
          e);
    }
    return translate(method, e);
  }

  /** Wraps the exception that a JdbcTemplate throws for the same serialization failure. */
  static TransactionAbortedException translateSerializationFailure(SQLException e) {
    return TransactionAbortedException.ofSerializationFailure(
        new CannotAcquireLockException("Access to the idempotency record; " + e.getMessage(), e));
  }

  static String getState(SQLException e) {
    return requireNonNullElse(e.getSQLState(), "");
  }

  private static String getStateClass(SQLException e) {
    String state = getState(e);
    return state.length() < 2 ? state : state.substring(0, 2);
  }
}
