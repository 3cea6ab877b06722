package dev.idempotency.internal.execution;

import dev.idempotency.RequestInProgressException;
import dev.idempotency.StoreUnavailableException;
import dev.idempotency.internal.request.IdempotentRequest;
import dev.idempotency.internal.transaction.TransactionHandle;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Waits for other calls on behalf of one call or batch, for {@code maxWait} in total. */
final class DuplicateWaiter {

  private static final Logger log = LoggerFactory.getLogger(DuplicateWaiter.class);

  /** A lock may belong to a mere replay, so it is waited for even if {@code maxWait} is zero. */
  private static final long MIN_LOCK_WAIT_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

  private static final long MIN_POLL_INTERVAL_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
  private static final long MAX_POLL_INTERVAL_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  private final OperationContext operation;
  private final @Nullable TransactionHandle outerTransaction;
  private final long startedAt = System.nanoTime();
  private long waitedNanos;
  private boolean knownDuplicate;
  private boolean unguardedLogged;

  DuplicateWaiter(OperationContext operation, @Nullable TransactionHandle outerTransaction) {
    this.operation = operation;
    this.outerTransaction = outerTransaction;
  }

  /** Returns the time from the start to the end of the last wait, or zero if there was none. */
  long getWaitedNanos() {
    return waitedNanos;
  }

  /** Whether no other call is known to have the key, and the caller's transaction is usable. */
  boolean mayProceedUnguarded() {
    return !knownDuplicate && (outerTransaction == null || !outerTransaction.isRollbackOnly());
  }

  void logUnguardedOnce(RuntimeException storeFailure) {
    if (!unguardedLogged) {
      unguardedLogged = true;
      log.warn(
          "Running unguarded, as on-store-failure=proceed allows. {}", storeFailure.getMessage());
    }
  }

  /** Waits for a leader in this JVM to end, and returns the state that follows for the request. */
  KeyState awaitLeader(IdempotentRequest request, InFlightCall leader) {
    RecordSnapshot uncommitted = leader.getUncommitted(outerTransaction);
    if (uncommitted != null) {
      return new KeyState.Recorded(uncommitted);
    }
    if (leader.isLedByCurrentThread()) {
      rejectMismatchOrDuplicate(request, leader.getLatest());
      throw createInProgress(
          request, "was started by this same thread, which cannot wait for itself");
    }
    InFlightCall.Update last;
    try {
      last = awaitEnd(request, leader);
    } catch (InterruptedException _) {
      throw createInterrupted(request);
    } finally {
      waitedNanos = getElapsedNanos();
    }
    if (!appliesToThisThread(last)) {
      return KeyState.UNREGISTERED;
    }
    StoreUnavailableException failure = last.failure();
    if (failure != null) {
      knownDuplicate |= last.contended();
      return new KeyState.Failed(
          new StoreUnavailableException(String.valueOf(failure.getMessage()), failure));
    }
    return last.record() == null ? KeyState.UNREGISTERED : new KeyState.Recorded(last.record());
  }

  private InFlightCall.Update awaitEnd(IdempotentRequest request, InFlightCall leader)
      throws InterruptedException {
    // Until the store has responded to the leader, no call is known to be running.
    InFlightCall.Update current =
        leader.awaitCurrentUpdate(getRemainingNanos(operation.client.getTimeout().toNanos()));
    if (current.phase() == InFlightCall.Phase.ENDED) {
      return current;
    }
    rejectMismatchOrDuplicate(request, current);
    int maxWaiters = operation.limits.maxWaiters();
    InFlightCall.Update last =
        leader.awaitEnd(
            getRemainingNanos(current.record() == null ? MIN_LOCK_WAIT_NANOS : 0), maxWaiters);
    if (last == null) {
      throw createInProgress(
          request,
          "already has %d waiting duplicates (idempotency.limits.max-waiters)"
              .formatted(maxWaiters));
    }
    if (last.phase() != InFlightCall.Phase.ENDED) {
      throw createTimedOut(request);
    }
    return last;
  }

  private void rejectMismatchOrDuplicate(IdempotentRequest request, InFlightCall.Update update) {
    if (update.record() != null && appliesToThisThread(update)) {
      knownDuplicate = true;
      operation.duplicateResolver.rejectMismatchOrDuplicate(request, update.record());
    }
  }

  /** Behind a routing DataSource, another thread's transaction may be on another database. */
  private boolean appliesToThisThread(InFlightCall.Update update) {
    return update.leased() || !operation.isRoutingDataSource();
  }

  /** Sleeps for an eighth of the time elapsed so far, or throws if {@code maxWait} has passed. */
  void sleepUntilNextPoll(IdempotentRequest request, boolean locked) {
    knownDuplicate = true;
    long remaining = getRemainingNanos(locked ? MIN_LOCK_WAIT_NANOS : 0);
    long interval =
        Math.clamp(getElapsedNanos() / 8, MIN_POLL_INTERVAL_NANOS, MAX_POLL_INTERVAL_NANOS);
    LockSupport.parkNanos(Math.min(interval, remaining));
    waitedNanos = getElapsedNanos();
    if (remaining <= 0) {
      throw createTimedOut(request);
    }
    if (Thread.interrupted()) {
      throw createInterrupted(request);
    }
  }

  private long getRemainingNanos(long minWaitNanos) {
    return Math.max(operation.settings.maxWait.toNanos(), minWaitNanos) - getElapsedNanos();
  }

  private long getElapsedNanos() {
    return System.nanoTime() - startedAt;
  }

  private RequestInProgressException createTimedOut(IdempotentRequest request) {
    return createInProgress(
        request, "did not end within " + operation.settings.maxWait.toMillis() + " ms (maxWait)");
  }

  private static RequestInProgressException createInterrupted(IdempotentRequest request) {
    Thread.currentThread().interrupt();
    return createInProgress(request, "was still running when this thread was interrupted");
  }

  static RequestInProgressException createInProgress(IdempotentRequest request, String reason) {
    return new RequestInProgressException(
        "The call with %s %s. Retry later.".formatted(request.id(), reason));
  }
}
