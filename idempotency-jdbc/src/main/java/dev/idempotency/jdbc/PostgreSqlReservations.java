package dev.idempotency.jdbc;

import dev.idempotency.spi.TransactionAbortedException;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Claims a key with an advisory lock and a read, and writes its record once, with the outcome. A
 * first call then creates one row version instead of two, and a replay writes nothing.
 */
final class PostgreSqlReservations {

  /** Unique violation, deadlock, lock timeout, cancellation. */
  private static final Set<String> CONFLICT_STATES = Set.of("23505", "40P01", "55P03", "57014");

  private record LockedRead(
      boolean locked, boolean readCommitted, String table, @Nullable RecordRow row) {}

  private PostgreSqlReservations() {}

  /** Leaves {@code claim} pending if it must take over a row, or if the read may be stale. */
  static void reserve(StatementExecutor executor, BoundSql lockRequest, ClaimParameters claim)
      throws SQLException {
    LockedRead read = executor.executeAndRead(lockRequest, PostgreSqlReservations::read);
    if (read.row() != null) {
      claim.applyExistingRow(read.row());
    } else if (!read.locked()) {
      claim.markLocked();
    } else if (read.readCommitted()) {
      claim.markWon();
      executor.getTransaction().setClaimTable(List.of(claim), read.table());
      executor.getTransaction().addOpenClaim(claim);
    }
  }

  /** Inserts the record. The primary key detects a writer that took no advisory lock. */
  static int complete(
      StatementExecutor executor,
      PostgreSqlStatements statements,
      ClaimParameters claim,
      CompletionParameters completion)
      throws SQLException {
    // The network timeout would close the connection, and leave the statement waiting.
    executor.extendDeadline(LockWaitMode.MAX_WAIT);
    try {
      return executor.updateOrCancel(
          StatementWrapper.NONE,
          statements.insertCompleted(claim, completion),
          executor.getTimeout(),
          (_, statement) -> statement.cancel());
    } catch (SQLException e) {
      if (CONFLICT_STATES.contains(SqlErrors.getState(e))) {
        throw new TransactionAbortedException(e);
      }
      throw e;
    }
  }

  private static LockedRead read(Statement statement) throws SQLException {
    ResultSet lock = statement.getResultSet();
    lock.next();
    boolean locked = lock.getBoolean(1);
    boolean readCommitted = lock.getBoolean(2);
    String table = lock.getString(3);
    ResultSet record = statement.getMoreResults() ? statement.getResultSet() : null;
    return new LockedRead(
        locked,
        readCommitted,
        table,
        record != null && record.next() ? RecordRow.read(record) : null);
  }
}
