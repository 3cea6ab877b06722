package dev.idempotency.spi;

import org.jspecify.annotations.Nullable;

/** The database aborted the whole transaction because of a conflict on a record. */
public final class TransactionAbortedException extends RuntimeException {

  private final @Nullable RuntimeException serializationFailure;

  /** Reports a deadlock, or a lock timeout that aborts the transaction. */
  public TransactionAbortedException(Throwable cause) {
    this(cause, null);
  }

  private TransactionAbortedException(
      Throwable cause, @Nullable RuntimeException serializationFailure) {
    super(cause.getMessage(), cause);
    this.serializationFailure = serializationFailure;
  }

  /**
   * Reports a serialization failure.
   *
   * @param failure the exception that the application's own statements throw for the same error. It
   *     reaches the caller unchanged, so that the application's retry rules match it.
   */
  public static TransactionAbortedException ofSerializationFailure(RuntimeException failure) {
    return new TransactionAbortedException(failure, failure);
  }

  /** Returns the exception for the caller, or null if this is not a serialization failure. */
  public @Nullable RuntimeException getSerializationFailure() {
    return serializationFailure;
  }
}
