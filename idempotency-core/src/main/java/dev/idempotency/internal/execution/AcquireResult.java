package dev.idempotency.internal.execution;

import org.jspecify.annotations.Nullable;

/** The result of acquiring a key. A call that can neither execute nor replay gets an exception. */
public sealed interface AcquireResult {

  /** The call is to execute, and must end {@code handle}. */
  record Acquired(ClaimHandle handle) implements AcquireResult {}

  /** An earlier call with the key returned {@code result}. */
  record Replayed(@Nullable Object result) implements AcquireResult {}
}
