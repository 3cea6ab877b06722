package dev.idempotency;

import org.jspecify.annotations.Nullable;

/** Distinguishes final results from those that report a transient failure, for all operations. */
@FunctionalInterface
public interface ResultPolicy {

  /** Returns false to return the result to the caller and release the key, so that a retry runs. */
  boolean isFinal(@Nullable Object result);
}
