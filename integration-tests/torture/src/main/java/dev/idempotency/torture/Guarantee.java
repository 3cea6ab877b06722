package dev.idempotency.torture;

/** The guarantee of the method that executes a transfer. */
enum Guarantee {
  TRANSACTIONAL,
  HOLD,
  RETRY,
  /** Leased like {@link #RETRY}, with the effect in a transaction that the record follows. */
  RETRY_IN_TRANSACTION
}
