package dev.idempotency.spi;

import org.jspecify.annotations.Nullable;

/**
 * A store request failed with an error that no retry can resolve, such as a missing table or a
 * denied permission. Any other exception from a store counts as a transient failure.
 */
public final class PermanentStoreException extends RuntimeException {

  public PermanentStoreException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
