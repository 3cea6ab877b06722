package dev.idempotency;

/** An earlier call may have taken effect. The key is held until an operator settles it. */
public final class OutcomeUnknownException extends IdempotencyException {

  public OutcomeUnknownException(String message) {
    super("outcome-unknown", message, null);
  }
}
