package dev.idempotency;

/** What follows an attempt that threw or lost its lease, and so may have taken effect. */
public enum OnUncertain {

  /** The next call runs as a new attempt. The effect is never lost. */
  RETRY,

  /**
   * Later calls throw {@link OutcomeUnknownException} until an operator settles the record. The
   * effect never happens twice. Implies {@link Mode#LEASED}.
   */
  HOLD
}
