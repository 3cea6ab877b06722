package dev.idempotency;

import org.jspecify.annotations.Nullable;

/** An earlier call took effect, but its outcome cannot be replayed. It does not run again. */
public final class ResultUnavailableException extends IdempotencyException {

  public ResultUnavailableException(String message) {
    this(message, null);
  }

  public ResultUnavailableException(String message, @Nullable Throwable cause) {
    super("result-unavailable", message, cause);
  }
}
