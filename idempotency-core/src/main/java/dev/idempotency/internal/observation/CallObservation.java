package dev.idempotency.internal.observation;

import org.jspecify.annotations.Nullable;

/** Observes one call. */
public interface CallObservation {

  /** Observes nothing. */
  CallObservation NONE = (_, _, _) -> {};

  /** The call leaves the thread that started it. Called once, on that thread, before the stop. */
  default void closeScope() {}

  /**
   * The call has ended. Called once, on any thread.
   *
   * @param outcome {@code ran}, {@code threw}, {@code replayed}, {@code unguarded}, or the code of
   *     the exception that rejected the call
   * @param waitedNanos the time spent waiting for other calls with the same key
   */
  void stop(String outcome, long waitedNanos, @Nullable Throwable failure);
}
