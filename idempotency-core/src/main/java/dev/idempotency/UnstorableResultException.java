package dev.idempotency;

import org.jspecify.annotations.Nullable;

/**
 * A result cannot be stored so that its replay would be equal. The message names the type and the
 * field.
 */
public final class UnstorableResultException extends IdempotencyException {

  public UnstorableResultException(String message) {
    this(message, null);
  }

  public UnstorableResultException(String message, @Nullable Throwable cause) {
    super("unstorable-result", message, cause);
  }
}
