package dev.idempotency.internal.transaction;

/** How work in a transaction has completed. */
public enum CompletionStatus {
  COMMITTED,
  /** With the whole transaction, or to a savepoint. */
  ROLLED_BACK,
  /** The commit got no response. */
  UNKNOWN
}
