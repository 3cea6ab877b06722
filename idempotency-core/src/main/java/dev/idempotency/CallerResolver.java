package dev.idempotency;

import org.jspecify.annotations.Nullable;

/** Identifies the caller, so that no caller gets another caller's result. */
@FunctionalInterface
public interface CallerResolver {

  /** Returns a stable id of the current thread's caller, or null when there is none. */
  @Nullable String currentCaller();
}
