package dev.idempotency;

import org.jspecify.annotations.Nullable;

/** The store failed or did not respond in time. The call had no effect; a later retry is safe. */
public final class StoreUnavailableException extends IdempotencyException {

  public StoreUnavailableException(String message) {
    this(message, null);
  }

  public StoreUnavailableException(String message, @Nullable Throwable cause) {
    super("store-unavailable", message, cause);
  }
}
