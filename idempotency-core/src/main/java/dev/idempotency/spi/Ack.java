package dev.idempotency.spi;

/** The result of one completion or renewal. */
public enum Ack {

  /** The record has the owner token, and was written. */
  DONE,

  /** The record is absent or has another owner token. Nothing was changed. */
  LOST,

  /** The write is not confirmed, because of a lock or a transient failure. The engine retries. */
  AGAIN,

  /**
   * The store can never write this item, for example because its outcome is too large. Nothing was
   * changed. The engine retries a completion once, without its outcome.
   */
  REJECTED
}
