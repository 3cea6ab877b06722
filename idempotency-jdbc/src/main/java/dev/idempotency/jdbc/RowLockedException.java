package dev.idempotency.jdbc;

import java.sql.SQLException;

/** A statement was blocked by a lock and changed nothing. Its transaction, if any, continues. */
final class RowLockedException extends Exception {

  RowLockedException(SQLException cause) {
    super(cause.getMessage(), cause, false, false);
  }
}
