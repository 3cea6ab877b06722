package dev.idempotency;

/** What a duplicate gets. */
public enum OnDuplicate {

  /** The first call's result, after waiting for it if need be. */
  REPLAY,

  /** A {@link DuplicateRequestException}, also while the first call runs. */
  REJECT
}
