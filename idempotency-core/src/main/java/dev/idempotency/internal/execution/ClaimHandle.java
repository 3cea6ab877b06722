package dev.idempotency.internal.execution;

import dev.idempotency.IdempotencyContext;
import dev.idempotency.LeaseLostException;
import dev.idempotency.OutcomeUnknownException;
import dev.idempotency.RequestInProgressException;
import dev.idempotency.StoreUnavailableException;
import dev.idempotency.UnstorableResultException;
import dev.idempotency.internal.Invocable;
import dev.idempotency.internal.transaction.TransactionHandle;
import dev.idempotency.internal.transaction.TransactionProvider;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.RecordStatus;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The right to execute a call. The key stays claimed until one of {@link #onResult}, {@link
 * #onError}, {@link #release} and {@link #completeWithoutResult} ends the handle. Only the first of
 * these calls counts. Each may be called on any thread, and may block for a store request.
 */
public abstract sealed class ClaimHandle
    permits LeasedClaimHandle, TransactionalClaimHandle, UnguardedClaimHandle {

  private static final Logger log = LoggerFactory.getLogger(ClaimHandle.class);

  private enum Phase {
    ACQUIRED,
    EXECUTING,
    ENDED
  }

  final OperationContext operation;

  /** One claim, or those of a batch, each followed by its marker if any. Empty if unguarded. */
  final List<OwnedClaim> claims;

  /** The status that the record has, or will have after a commit. Null if it has no outcome. */
  volatile @Nullable RecordStatus recordedStatus;

  private Phase phase = Phase.ACQUIRED;
  private volatile boolean keyDerived;
  private volatile @Nullable StepExecutor steps;
  private volatile Consumer<@Nullable Throwable> onEnded = _ -> {};

  ClaimHandle(OperationContext operation, List<OwnedClaim> claims) {
    this.operation = operation;
    this.claims = claims;
  }

  /** Makes the record follow the thread's current transaction, if there is one. */
  abstract void bindToTransaction();

  /** Returns the transaction that the record follows, if any. */
  @Nullable TransactionHandle getBoundTransaction() {
    return null;
  }

  /** Records {@code outcome}, now or with the transaction. */
  abstract void recordOutcome(Outcome outcome);

  /**
   * Records that the method threw {@code failure}.
   *
   * @param replayable the outcome to store even after a rollback, if {@code replayFor} has it
   */
  abstract void recordFailure(Throwable failure, @Nullable Outcome replayable);

  /** Returns the outcome to record for a result that cannot be stored, or throws. */
  abstract Outcome handleUnstorableResult(UnstorableResultException exception);

  /** Frees the keys of a call that failed before its method began. */
  abstract void releaseUnexecuted();

  /**
   * Invokes the method. The record follows the transaction that this thread is in, if any.
   *
   * @throws CancellationException if the handle has ended, and so may have freed its key
   */
  public final @Nullable Object invoke(Invocable method) throws Throwable {
    TransactionProvider transactions = operation.transactions;
    return transactions.isJoinedTransactionCompleted()
        ? transactions.executeInNewTransaction(() -> invokeInCurrentTransaction(method))
        : invokeInCurrentTransaction(method);
  }

  final @Nullable Object invokeInCurrentTransaction(Invocable method) throws Throwable {
    begin();
    Object result = CallContext.invokeWith(createContext(), method);
    flushEntities(result);
    return result;
  }

  final synchronized void begin() {
    if (phase == Phase.ENDED) {
      throw new CancellationException(
          "A call of %s ended before its method began.".formatted(operation.settings.name));
    }
    phase = Phase.EXECUTING;
    if (steps != null) {
      steps.clearNames();
    }
    bindToTransaction();
  }

  /** Gives the entities in the result their ids and versions, before the result is stored. */
  private void flushEntities(@Nullable Object result) {
    TransactionHandle transaction = operation.transactions.getCurrentTransaction();
    if (transaction != null
        && !claims.isEmpty()
        && operation.hasResult
        && !transaction.isRollbackOnly()) {
      transaction.flushEntitiesOf(result);
    }
  }

  /** Sets the thread's {@link IdempotencyContext}, and returns the action that restores it. */
  public final Runnable makeCurrent() {
    return CallContext.makeCurrent(createContext());
  }

  private @Nullable CallContext createContext() {
    return claims.isEmpty() ? null : new CallContext(this, null);
  }

  final void markKeyDerived() {
    keyDerived = true;
  }

  final synchronized StepExecutor getStepExecutor(String stepName) {
    if (phase == Phase.ENDED) {
      throw StepExecutor.createEndedException(claims.getFirst().claim().id(), stepName);
    }
    StepExecutor executor = steps;
    if (executor == null) {
      executor = new StepExecutor(operation, claims.getFirst());
      steps = executor;
    }
    return executor;
  }

  final boolean hasSteps() {
    return steps != null;
  }

  /**
   * Whether this attempt has handed out a derived key, or has a step that may have had an effect.
   */
  final boolean hasBoundKey() {
    return steps != null
        ? !steps.isMismatched() && (keyDerived || steps.hasRecordedStep())
        : keyDerived;
  }

  /** Replaces an outcome that would free a bound key for another request. */
  final Outcome preserveBinding(Outcome outcome) {
    return outcome.releasesKey()
            && !operation.isStep
            && claims.size() == (claims.getLast().isMarker() ? 2 : 1)
            && (claims.getFirst().resumed() || hasBoundKey())
        ? Outcome.STOPPED
        : outcome;
  }

  /** Ends the attempt's steps; {@code status} is what the record is known to say, or null. */
  final void endSteps(@Nullable RecordStatus status) {
    if (steps != null) {
      steps.end(status);
    }
  }

  /** Ends with the method's result. */
  public final void onResult(@Nullable Object result) {
    end(null, _ -> recordOutcome(toOutcome(result)));
  }

  final void onBatchResult() {
    end(null, _ -> recordOutcome(Outcome.COMPLETED_VOID));
  }

  /** Ends with an exception, from the method or from the advice before it. */
  public final void onError(Throwable failure) {
    end(
        failure,
        previous -> {
          if (previous == Phase.EXECUTING) {
            recordFailure(failure, toReplayableOutcome(failure));
          } else {
            releaseUnexecuted();
          }
        });
  }

  /** Ends without an effect, and frees the key. */
  public final void release() {
    end(null, _ -> recordOutcome(Outcome.RELEASED));
  }

  /** Ends with an effect whose result is unknown. The call will not execute again. */
  public final void completeWithoutResult() {
    end(null, _ -> recordOutcome(Outcome.SPENT));
  }

  private void end(@Nullable Throwable failure, Consumer<Phase> recorder) {
    Phase previous;
    synchronized (this) {
      previous = phase;
      phase = Phase.ENDED;
    }
    if (previous != Phase.ENDED) {
      try {
        if (!keyDerived && steps != null) {
          steps.expireIfEmpty();
        }
        if (!claims.isEmpty()) {
          recorder.accept(previous);
        }
      } finally {
        onEnded.accept(failure);
      }
    }
  }

  /**
   * Hands the call to asynchronous work. {@code callback} gets its failure, or null, at the end.
   */
  final void detachFromThread(Consumer<@Nullable Throwable> callback) {
    onEnded = callback;
    claims.forEach(owned -> owned.inFlightCall().detachFromThread());
  }

  private Outcome toOutcome(@Nullable Object result) {
    OwnedClaim owned = claims.getFirst();
    try {
      return owned.request().unless().test(result) || !operation.isFinalResult(result)
          ? Outcome.RELEASED
          : operation.serializer.serializeResult(
              owned.claim(), result, owned.request().generatedIds());
    } catch (UnstorableResultException e) {
      return handleUnstorableResult(e);
    } catch (RuntimeException | Error e) {
      return handleUnstorableResult(
          new UnstorableResultException(
              "The result of %s could not be tested by unless or the ResultPolicy, or could not be encoded: %s"
                  .formatted(owned.claim().id(), e),
              e));
    }
  }

  private @Nullable Outcome toReplayableOutcome(Throwable failure) {
    // These exceptions are retryable, however broad the type in replayFor is.
    if (failure instanceof RequestInProgressException
        || failure instanceof StoreUnavailableException
        || failure instanceof LeaseLostException
        || failure instanceof CancellationException
        || (steps != null && (steps.isMismatched() || failure instanceof OutcomeUnknownException))
        || !isInstanceOfAny(failure, operation.settings.replayFor)) {
      return null;
    }
    Claim claim = claims.getFirst().claim();
    try {
      return operation.serializer.serializeFailure(claim, failure);
    } catch (RuntimeException | Error e) {
      log.error("The exception of {} cannot be stored, so it will not be replayed", claim.id(), e);
      return null;
    }
  }

  static boolean isInstanceOfAny(Throwable failure, List<Class<? extends Throwable>> types) {
    return types.stream().anyMatch(type -> type.isInstance(failure));
  }

  /** Lets later calls in {@code transaction} replay {@code outcome} before it commits. */
  final void publishUncommitted(TransactionHandle transaction, Outcome outcome) {
    claims.forEach(owned ->
        owned.inFlightCall().publishUncommitted(transaction, outcome.toSnapshot(owned.claim())));
  }
}
