package dev.idempotency.internal.execution;

import dev.idempotency.UnstorableResultException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The handle of a call that executes without a claim, and so records nothing. */
final class UnguardedClaimHandle extends ClaimHandle {

  UnguardedClaimHandle(OperationContext operation) {
    super(operation, List.of());
  }

  @Override
  void bindToTransaction() {}

  @Override
  void recordOutcome(Outcome outcome) {}

  @Override
  void recordFailure(Throwable failure, @Nullable Outcome replayable) {}

  @Override
  Outcome handleUnstorableResult(UnstorableResultException exception) {
    return Outcome.SPENT;
  }

  @Override
  void releaseUnexecuted() {}
}
