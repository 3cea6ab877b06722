package dev.idempotency;

import org.jspecify.annotations.Nullable;

/** The request has no canonical form, as with a cycle or too deep a nesting. Nothing ran. */
public final class UnhashableRequestException extends IdempotencyException {

  public UnhashableRequestException(String message) {
    this(message, null);
  }

  public UnhashableRequestException(String message, @Nullable Throwable cause) {
    super("unhashable-request", message, cause);
  }
}
