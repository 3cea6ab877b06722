package dev.idempotency.jdbc;

import java.util.List;

/** The statements of one database on one table. Durations and times are in microseconds. */
interface SqlStatements {

  int PURGE_BATCH_SIZE = 500;

  /** Selects the columns that {@link RecordRow#read} expects. */
  BoundSql select(List<? extends RowParameters> rows);

  /** Inserts the claims whose rows do not exist. A duplicate key is not an error. */
  BoundSql insert(List<ClaimParameters> claims);

  /** Overwrites each row that still has the previous owner and still yields to its claim. */
  BoundSql takeOver(List<ClaimParameters> claims);

  /** Extends each unexpired lease-holding row that has the claim's owner. */
  BoundSql renew(List<ClaimParameters> claims);

  /**
   * Completes each unexpired row that has the completion's owner. Leaves {@code expires_at}
   * unchanged if it is within the TTL's margin, which avoids an index update.
   */
  BoundSql complete(List<CompletionParameters> completions);

  /** Like {@link #complete}, but also for an expired row, which the transaction's lock protects. */
  BoundSql completeInTransaction(List<CompletionParameters> completions);

  BoundSql delete(RowParameters row);

  /** Selects id, scope and key of the operation's unexpired records. */
  BoundSql listAll(String operation, long limit);

  /** Selects id, scope and key of the operation's HELD records with no expiry and no live lease. */
  BoundSql listHeld(String operation, long limit);

  /** Selects id and expiry of one batch of expired rows, by ascending expiry. */
  BoundSql selectExpired(long minExpiry);

  /** Locks the rows that are still expired and not locked, and selects their ids. */
  BoundSql lockExpired(List<RowParameters> rows);

  BoundSql deleteExpired(List<RowParameters> rows);

  BoundSql countExpired();
}
