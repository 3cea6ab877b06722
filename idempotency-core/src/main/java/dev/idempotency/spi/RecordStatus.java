package dev.idempotency.spi;

/** The status of a record. The names are stored. */
public enum RecordStatus {

  /** Claimed. After the lease has expired, a claim for the same request takes over. */
  RUNNING,

  /**
   * Claimed under {@code HOLD}. After the lease has ended the outcome is unknown, and no claim
   * takes over.
   */
  HELD,

  /** The last attempt had no effect. Any claim takes over, whatever its request. */
  RELEASED,

  /** Took effect; the outcome is the result. */
  COMPLETED,

  /** Ended in an exception that is a final outcome; the outcome is that exception. */
  FAILED,

  /** Took effect, but the outcome could not be stored. */
  SPENT;

  /** Whether a record with this status stays as it is until it expires or is forgotten. */
  public boolean isFinal() {
    return this == COMPLETED || this == FAILED || this == SPENT;
  }
}
