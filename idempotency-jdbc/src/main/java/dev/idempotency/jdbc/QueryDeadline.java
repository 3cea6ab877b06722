package dev.idempotency.jdbc;

import java.sql.SQLTimeoutException;
import java.time.Duration;

/** The {@link System#nanoTime} by which the database must respond. */
record QueryDeadline(long nanoTime, Duration timeout) {

  static QueryDeadline start(Duration timeout) {
    return new QueryDeadline(System.nanoTime() + timeout.toNanos(), timeout);
  }

  QueryDeadline extendBy(Duration extension) {
    return new QueryDeadline(nanoTime + extension.toNanos(), timeout);
  }

  boolean isExpired() {
    return nanoTime - System.nanoTime() <= 0;
  }

  /** Rounds up, because a driver interprets a timeout of 0 as unlimited. */
  int getRemainingMillis() throws SQLTimeoutException {
    long remainingNanos = nanoTime - System.nanoTime();
    if (remainingNanos <= 0) {
      throw createTimeoutException();
    }
    return (int) Math.min(remainingNanos / 1_000_000 + 1, Integer.MAX_VALUE);
  }

  SQLTimeoutException createTimeoutException() {
    return new SQLTimeoutException(
        "The database did not respond within %d ms (idempotency.store-timeout)"
            .formatted(timeout.toMillis()));
  }
}
