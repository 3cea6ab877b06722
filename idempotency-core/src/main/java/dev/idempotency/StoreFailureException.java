package dev.idempotency;

import org.jspecify.annotations.Nullable;

/**
 * The store failed with an error that no retry can resolve, such as a missing table, a denied
 * permission or a corrupt record. The call had no effect.
 */
public final class StoreFailureException extends IdempotencyException {

  public StoreFailureException(String message, @Nullable Throwable cause) {
    super("store-failure", message, cause);
  }
}
