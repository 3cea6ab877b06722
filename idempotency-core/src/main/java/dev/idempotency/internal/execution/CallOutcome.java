package dev.idempotency.internal.execution;

import dev.idempotency.IdempotencyException;
import org.jspecify.annotations.Nullable;

/** The {@code outcome} tag of a call's observation. */
enum CallOutcome {
  RAN("ran"),
  THREW("threw"),
  REPLAYED("replayed"),
  UNGUARDED("unguarded");

  private final String tagValue;

  CallOutcome(String tagValue) {
    this.tagValue = tagValue;
  }

  /** A guarded call that ends with one of this library's exceptions is tagged with its code. */
  String toTagValue(@Nullable Throwable failure) {
    return this != UNGUARDED && failure instanceof IdempotencyException rejection
        ? rejection.code()
        : tagValue;
  }
}
