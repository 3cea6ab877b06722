package dev.idempotency;

/** The key was used before, for another request or by another caller. Nothing ran. */
public final class RequestMismatchException extends IdempotencyException {

  public RequestMismatchException(String message) {
    super("request-mismatch", message, null);
  }
}
