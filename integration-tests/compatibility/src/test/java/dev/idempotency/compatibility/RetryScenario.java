package dev.idempotency.compatibility;

import dev.idempotency.compatibility.ExecutionRecorder.Behavior;
import java.util.List;

/**
 * One record of a fixture.
 *
 * @param state the state in which the earlier release leaves the record
 * @param request the request that creates the record, and its retry
 * @param mismatches requests with the same record id and other content or another caller
 * @param independentRequests similar requests that have a record id of their own
 */
record RetryScenario(
    String name,
    RecordState state,
    ScenarioRequest request,
    List<ScenarioRequest> mismatches,
    List<ScenarioRequest> independentRequests) {

  enum RecordState {
    COMPLETED(Behavior.RETURN),
    COMPLETED_ENCRYPTED(Behavior.RETURN),
    FAILED(Behavior.THROW_FINAL_FAILURE),
    FAILED_ENCRYPTED(Behavior.THROW_FINAL_FAILURE),
    SPENT(Behavior.RETURN_OVERSIZED_RESULT),
    RELEASED(Behavior.THROW_TRANSIENT_FAILURE),
    HELD(Behavior.THROW_TRANSIENT_FAILURE),
    ABANDONED_RUNNING(Behavior.BLOCK),
    ABANDONED_HELD(Behavior.BLOCK);

    final Behavior firstAttempt;

    RecordState(Behavior firstAttempt) {
      this.firstAttempt = firstAttempt;
    }

    boolean isEncrypted() {
      return this == COMPLETED_ENCRYPTED || this == FAILED_ENCRYPTED;
    }

    boolean hasOutcome() {
      return firstAttempt == Behavior.RETURN || firstAttempt == Behavior.THROW_FINAL_FAILURE;
    }
  }

  static RetryScenario of(String name, RecordState state, ScenarioRequest request) {
    return new RetryScenario(name, state, request, List.of(), List.of());
  }

  RetryScenario withMismatches(ScenarioRequest... requests) {
    return new RetryScenario(name, state, request, List.of(requests), independentRequests);
  }

  RetryScenario withIndependentRequests(ScenarioRequest... requests) {
    return new RetryScenario(name, state, request, mismatches, List.of(requests));
  }
}
