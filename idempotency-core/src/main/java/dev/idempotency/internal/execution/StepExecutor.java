package dev.idempotency.internal.execution;

import static java.util.Objects.requireNonNull;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.LeaseLostException;
import dev.idempotency.Mode;
import dev.idempotency.RequestMismatchException;
import dev.idempotency.internal.Invocable;
import dev.idempotency.internal.request.IdempotentRequest;
import dev.idempotency.internal.request.KeyConverter;
import dev.idempotency.internal.store.Lease;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.ReactiveTransactionalStore;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Executes the steps of one attempt, each as a {@link SingleInvocation} on a record of its own.
 * Steps may run concurrently, on any thread.
 */
final class StepExecutor {

  private static final Logger log = LoggerFactory.getLogger(StepExecutor.class);

  private final OperationContext operation;
  private final OwnedClaim parent;
  private final String stepOperation;

  /** The steps that are running or have returned. One that has thrown may be started again. */
  private final Set<String> usedNames = new HashSet<>();

  /** The steps that this attempt has ever started. */
  private final Set<String> startedNames = new HashSet<>();

  /** The records that this attempt has written or replayed. */
  private final Map<RecordId, RecordState> records = new LinkedHashMap<>();

  private @Nullable ProgressRecord progress;
  private boolean ownershipConfirmed;
  private boolean mismatched;
  private boolean ended;

  StepExecutor(OperationContext operation, OwnedClaim parent) {
    this.operation = operation;
    this.parent = parent;
    this.stepOperation = StepIds.createStepOperation(parent.claim().id());
  }

  /** Executes {@code work} as the step {@code name}, or replays that step's outcome. */
  @Nullable Object execute(String name, StepDefinition definition, Invocable work)
      throws Throwable {
    validate(name, definition);
    OperationContext template = operation.steps.getTemplate(name, definition);
    checkLease(name);
    IdempotentRequest request = registerStep(name);
    OperationContext context =
        operation.steps.createContext(template, parent.claim().id(), markStarted(name));
    SingleInvocation invocation = new SingleInvocation(context, request);
    InvocationChain chain = inner -> inner.intercept(work);
    try {
      return definition.mode() == Mode.TRANSACTIONAL
          ? invocation.execute(chain)
          : operation.transactions.executeWithoutTransaction(() -> invocation.execute(chain));
    } catch (Throwable failure) {
      synchronized (this) {
        usedNames.remove(name);
      }
      throw failure;
    } finally {
      synchronized (this) {
        records.compute(request.id(), (_, _) -> invocation.getRecordState());
      }
    }
  }

  private void validate(String name, StepDefinition definition) {
    String error = KeyConverter.findValidationError(name, KeyConverter.MAX_LENGTH);
    if (error != null) {
      throw new IllegalArgumentException(
          "A step name in %s %s.".formatted(operation.settings.name, error));
    }
    if (definition.mode() == Mode.TRANSACTIONAL
        && operation
            .client
            .getStore()
            .asTransactional()
            .filter(store -> !(store instanceof ReactiveTransactionalStore))
            .isEmpty()) {
      throw new IdempotencyConfigurationException(
          "The step '%s' of %s is transactional, but %s cannot join a transaction."
              .formatted(name, operation.settings.name, operation.client),
          "Use the jdbc, layered or mongodb store, or runStep.");
    }
  }

  private void checkLease(String name) {
    Lease lease = findLease();
    if (lease != null && lease.isLostOrNearExpiry()) {
      operation.client.getLeaseRenewer().renew(List.of(lease));
      if (lease.isLostOrNearExpiry()) {
        throw new LeaseLostException(
            "The lease on %s has expired, so this attempt does not start the step '%s'. Retry the call."
                .formatted(parent.claim().id(), name));
      }
    }
  }

  /** A transactional call has no lease, so that of its progress record shows a long pause. */
  private synchronized @Nullable Lease findLease() {
    return parent.lease() == null && progress != null && !ended
        ? progress.getLease()
        : parent.lease();
  }

  private synchronized IdempotentRequest registerStep(String name) {
    if (ended) {
      throw createEndedException(parent.claim().id(), name);
    }
    if (progress == null) {
      try {
        progress = ProgressRecord.open(operation, parent);
      } catch (RequestMismatchException e) {
        mismatched = true;
        throw e;
      }
    }
    if (!ownershipConfirmed) {
      confirmOwnership(name);
      ownershipConfirmed = true;
    }
    if (!usedNames.add(name)) {
      throw new IllegalStateException(
          "The step name '%s' is used twice in one call of %s. Give each step its own name; in a loop, append the item's id."
              .formatted(name, operation.settings.name));
    }
    RecordId id =
        new RecordId(stepOperation, StepIds.createStepScope(progress.getGeneration()), name);
    return new IdempotentRequest(id, progress.getRequestHash(), List::of, _ -> false);
  }

  /**
   * Throws unless this attempt still had the key after it opened the progress record. A successor
   * that completes deletes that record, and a new generation would not find the successor's steps.
   */
  private void confirmOwnership(String name) {
    checkLease(name);
    if (parent.lease() == null && isCompletedByOtherAttempt()) {
      throw new LeaseLostException(
          "The database has ended the transaction of %s, and another attempt has completed the call, so this attempt does not start the step '%s'. Retry the call."
              .formatted(parent.claim().id(), name));
    }
  }

  /** Reads outside the transaction, and so may find the record of another route's request. */
  private boolean isCompletedByOtherAttempt() {
    try {
      return operation
          .client
          .find(parent.claim().id())
          .filter(record ->
              record.status().isFinal()
                  && record.owner() != parent.claim().owner()
                  && parent.request().matches(record.requestHash()))
          .isPresent();
    } catch (RuntimeException e) {
      throw StoreExceptions.translate(parent.claim().id(), e);
    }
  }

  /** Returns whether this is the step's first start in any attempt. */
  private synchronized boolean markStarted(String name) {
    return startedNames.add(name) && requireNonNull(progress).isNew;
  }

  static IllegalStateException createEndedException(RecordId parent, String name) {
    return new IllegalStateException(
        "The step '%s' cannot start, because the call with %s has ended. Return a result that completes after the last step."
            .formatted(name, parent));
  }

  /** Lets retry advice inside the guard invoke the method again, and replay its steps. */
  synchronized void clearNames() {
    usedNames.clear();
  }

  /** Whether the key's steps belong to another request. */
  synchronized boolean isMismatched() {
    return mismatched;
  }

  /** Whether a step of this or an earlier attempt is running or may have taken effect. */
  synchronized boolean hasRecordedStep() {
    return progress != null
        && (progress.hasEarlierSteps || !records.isEmpty() || !usedNames.isEmpty());
  }

  /** Frees the key for another request if no step has a record. */
  synchronized void expireIfEmpty() {
    if (!hasRecordedStep()) {
      end(ProgressRecord::expire);
    }
  }

  /**
   * Ends the attempt. After a final outcome no step is replayed again, so the steps lose their
   * results and get the operation's TTL.
   *
   * @param status what the operation's record is known to say, or null
   */
  synchronized void end(@Nullable RecordStatus status) {
    if (status != null && status.isFinal()) {
      end(current -> current.close(createFinalCompletions(operation.settings.ttl)));
    } else {
      boolean held =
          status == RecordStatus.HELD
              || (status == null && operation.settings.isHold())
              || records.values().stream().anyMatch(step -> step.status() == RecordStatus.HELD);
      end(current -> current.stop(List.copyOf(records.keySet()), held));
    }
  }

  private void end(Consumer<ProgressRecord> action) {
    if (!ended && progress != null) {
      try {
        action.accept(progress);
      } catch (RuntimeException e) {
        log.warn("Could not update the expiry of the steps of {}", parent.claim().id(), e);
      }
    }
    ended = true;
  }

  private List<Completion> createFinalCompletions(@Nullable Duration ttl) {
    List<Completion> completions = new ArrayList<>(records.size());
    records.forEach((id, step) ->
        completions.add(new Completion(id, step.owner(), step.status(), new byte[0], ttl)));
    return completions;
  }
}
