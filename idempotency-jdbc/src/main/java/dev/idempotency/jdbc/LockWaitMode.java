package dev.idempotency.jdbc;

import java.time.Duration;

/** How long a statement waits for a row that another transaction has locked. */
enum LockWaitMode {

  /** Long enough for a concurrent statement to commit, and at most about {@link #MAX_WAIT}. */
  BOUNDED,

  /** As short as the database allows. Used after a lock timeout. */
  NO_WAIT;

  static final Duration MAX_WAIT = Duration.ofSeconds(1);
}
