package dev.idempotency;

import org.jspecify.annotations.Nullable;

/** The key or scope is missing, blank, too long, ill-formed or has no stable text. Nothing ran. */
public final class InvalidIdempotencyKeyException extends IdempotencyException {

  public InvalidIdempotencyKeyException(String message) {
    this(message, null);
  }

  public InvalidIdempotencyKeyException(String message, @Nullable Throwable cause) {
    super("invalid-key", message, cause);
  }
}
