package dev.idempotency.internal;

import org.jspecify.annotations.Nullable;

/** Code that the engine executes for a call: the guarded method, or advice around it. */
@FunctionalInterface
public interface Invocable {

  /** Executes the code. */
  @Nullable Object invoke() throws Throwable;
}
