package dev.idempotency;

/** Which guarantee an operation gives. */
public enum Mode {

  /**
   * Transactional when the body runs in a live, writable transaction that the store can join;
   * leased otherwise.
   */
  AUTO,

  /**
   * Exactly once: the record commits or rolls back with the business data. Opens a transaction if
   * there is none.
   */
  TRANSACTIONAL,

  /** One runner at a time, under a lease that is renewed while the call runs. */
  LEASED
}
