package dev.idempotency;

/** An HTTP request's body is too large to be hashed. Nothing ran. */
public final class RequestTooLargeException extends IdempotencyException {

  public RequestTooLargeException(String message) {
    super("request-too-large", message, null);
  }
}
