package dev.idempotency.jdbc;

import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;

/**
 * Executes a list of claims: inserts them, reads the rows that already exist, and takes over those
 * that yield. If a write affects fewer rows than expected, a read of the owner tokens shows which
 * claims won. A claim that has no result at the end was blocked by a lock.
 */
final class ClaimExecutor {

  /** An insert, a takeover, and one more write for a row that was purged or changed meanwhile. */
  private static final int MAX_WRITES = 3;

  private final Dialect dialect;
  private final StatementExecutor executor;
  private final RecordDao dao;

  ClaimExecutor(Dialect dialect, StatementExecutor executor, LockWaitMode initialLockWaitMode) {
    this.dialect = dialect;
    this.executor = executor;
    this.dao = new RecordDao(dialect, executor, initialLockWaitMode);
  }

  /**
   * @param readFirst whether duplicates are expected, for which a read is cheaper than a write
   */
  List<ClaimResult> claim(List<Claim> claims, boolean readFirst) throws SQLException {
    IdColumnFormat format = dialect.getIdColumnFormat();
    List<ClaimParameters> rows =
        claims.stream().map(claim -> new ClaimParameters(claim, format)).toList();
    write(readFirst ? applyExistingRows(rows, chunk -> dialect.select(executor, chunk)) : rows);
    return rows.stream().map(ClaimParameters::getResult).toList();
  }

  /**
   * @param isNew whether the key is known to have no record, unless the caller is stale
   */
  ClaimResult reserve(Claim claim, boolean isNew) throws SQLException {
    ClaimParameters row = new ClaimParameters(claim, dialect.getIdColumnFormat());
    dialect.tryReserve(executor, row, isNew);
    if (row.isPending()) {
      write(List.of(row));
    }
    return row.getResult();
  }

  private void write(List<ClaimParameters> rows) throws SQLException {
    dao.write(
        rows,
        this::claimChunk,
        (claim, e) ->
            claim.reject(
                "the database rejected its row: " + e.getMessage(), SqlErrors.isEncodingError(e)));
  }

  private void claimChunk(List<ClaimParameters> chunk, LockWaitMode lockWaitMode)
      throws SQLException, RowLockedException {
    try {
      List<ClaimParameters> pending = chunk.stream().filter(this::mayWrite).toList();
      for (int writeCount = 0; writeCount < MAX_WRITES && !pending.isEmpty(); writeCount++) {
        insertOrTakeOver(pending, lockWaitMode);
        pending =
            applyExistingRows(pending, rows -> dialect.selectDuplicates(executor, rows)).stream()
                .filter(this::mayWriteAgain)
                .toList();
      }
    } catch (RowLockedException e) {
      // The lock holder may only be replaying a committed record.
      applyExistingRows(chunk, rows -> dialect.selectLocked(executor, rows))
          .forEach(ClaimParameters::clearExistingRow);
      throw e;
    }
  }

  private void insertOrTakeOver(List<ClaimParameters> claims, LockWaitMode lockWaitMode)
      throws SQLException, RowLockedException {
    List<ClaimParameters> inserts = claims.stream().filter(claim -> !claim.isTakeover()).toList();
    if (!inserts.isEmpty() && dialect.insert(executor, inserts, lockWaitMode)) {
      inserts.forEach(ClaimParameters::markWon);
    }
    if (inserts.size() < claims.size()) {
      List<ClaimParameters> takeovers =
          claims.stream().filter(ClaimParameters::isTakeover).toList();
      BoundSql sql = dialect.getStatements().takeOver(takeovers);
      if (dialect.writeClaims(executor, sql, takeovers, lockWaitMode) == takeovers.size()) {
        takeovers.forEach(ClaimParameters::markWon);
      }
    }
  }

  /** Reads the rows of the pending claims, and returns the claims that are still pending. */
  private List<ClaimParameters> applyExistingRows(
      List<ClaimParameters> claims, SqlFunction<List<ClaimParameters>, List<RecordRow>> select)
      throws SQLException {
    List<ClaimParameters> pending = claims.stream().filter(ClaimParameters::isPending).toList();
    if (pending.isEmpty()) {
      return pending;
    }
    Map<ByteBuffer, RecordRow> rowsById = dao.read(pending, select);
    for (ClaimParameters claim : pending) {
      RecordRow row = rowsById.get(claim.getMapKey());
      claim.applyExistingRow(row);
      if (row != null
          && !row.expired()
          && row.record() != null
          && row.record().leaseAlive()
          && executor.isInTransaction()
          && dialect.locksDuplicates()) {
        executor.getTransaction().addLockedLease(claim);
      }
    }
    return pending.stream().filter(ClaimParameters::isPending).toList();
  }

  /** If this transaction's lock blocked the renewals, an expired lease may have a live owner. */
  private boolean mayWrite(ClaimParameters claim) {
    return claim.isPending()
        && !(claim.isTakeover()
            && executor.isInTransaction()
            && executor.getTransaction().hasLockedLease(claim));
  }

  /** In a transaction, a row that was neither inserted nor read is an uncommitted claim. */
  private boolean mayWriteAgain(ClaimParameters claim) {
    return mayWrite(claim) && (claim.isTakeover() || !executor.isInTransaction());
  }
}
