package dev.idempotency;

/** Another attempt took the key over while this one ran, so this one's transaction rolls back. */
public final class LeaseLostException extends IdempotencyException {

  public LeaseLostException(String message) {
    super("lease-lost", message, null);
  }
}
