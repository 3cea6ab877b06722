package dev.idempotency;

import org.jspecify.annotations.Nullable;

/** Another call with this key has not ended yet. Nothing ran; a later retry is safe. */
public final class RequestInProgressException extends IdempotencyException {

  public RequestInProgressException(String message) {
    this(message, null);
  }

  public RequestInProgressException(String message, @Nullable Throwable cause) {
    super("request-in-progress", message, cause);
  }
}
