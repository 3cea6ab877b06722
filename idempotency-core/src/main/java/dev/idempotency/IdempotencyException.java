package dev.idempotency;

import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** The base of all exceptions that this library throws. */
public abstract class IdempotencyException extends RuntimeException {

  private final String code;
  private int position = -1;

  IdempotencyException(String code, String message, @Nullable Throwable cause) {
    super(message, cause);
    this.code = code;
  }

  /** Returns a name for the kind of failure, which stays the same across releases. */
  public final String code() {
    return code;
  }

  /**
   * Returns the index at which a batch stopped. The earlier items were processed. Empty if they may
   * yet roll back with the caller's transaction.
   */
  public final OptionalInt position() {
    return position < 0 ? OptionalInt.empty() : OptionalInt.of(position);
  }

  /** Sets the position, and returns this exception. For the engine. */
  public final IdempotencyException withPosition(int position) {
    this.position = position;
    return this;
  }
}
