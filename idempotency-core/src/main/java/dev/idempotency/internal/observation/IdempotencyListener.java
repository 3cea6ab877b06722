package dev.idempotency.internal.observation;

import dev.idempotency.spi.RecordId;

/** Receives the engine's events, on the threads that cause them. Methods must not throw. */
public interface IdempotencyListener {

  /** Ignores all events. */
  IdempotencyListener NONE = new IdempotencyListener() {};

  /** A call or a batch starts on this thread. */
  default CallObservation startCall(String operation) {
    return CallObservation.NONE;
  }

  /** A store request has returned or thrown. One request may serve many calls. */
  default void onStoreRequest(String requestType, long durationNanos) {}

  /** An attempt has taken over a claim whose lease had expired. */
  default void onTakeover(RecordId id, int attempt) {}

  /** An attempt has ended, and its record has another owner. */
  default void onLeaseLost(RecordId id, int attempt) {}
}
