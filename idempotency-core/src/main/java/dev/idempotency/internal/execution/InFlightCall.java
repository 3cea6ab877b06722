package dev.idempotency.internal.execution;

import dev.idempotency.StoreUnavailableException;
import dev.idempotency.internal.transaction.TransactionHandle;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.RecordId;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The one call in this JVM that contacts the store for a key: the leader. It publishes what it
 * learns here, and its duplicates wait here. It ends when its outcome is recorded, which can be
 * after its method has returned.
 */
final class InFlightCall {

  enum Phase {
    /** The leader has no result from the store yet. */
    CLAIMING,
    /** Another JVM or transaction has the key, and the leader waits for it. */
    WAITING,
    RUNNING,
    ENDED
  }

  /**
   * What the leader has published.
   *
   * @param record null if there is none, or if an uncommitted write hides it
   * @param leased whether the leader owns a leased claim, which is the same on every route
   * @param failure the store failure with which the call ended
   * @param contended whether the leader found another call's claim
   */
  record Update(
      Phase phase,
      @Nullable RecordSnapshot record,
      boolean leased,
      @Nullable StoreUnavailableException failure,
      boolean contended) {}

  private record UncommittedRecord(TransactionHandle transaction, RecordSnapshot record) {}

  private static final Update INITIAL = new Update(Phase.CLAIMING, null, false, null, false);

  final RecordId id;

  private volatile @Nullable Thread leaderThread = Thread.currentThread();
  private volatile @Nullable UncommittedRecord uncommitted;
  private volatile Update latest = INITIAL;
  private int waiterCount;

  InFlightCall(RecordId id) {
    this.id = id;
  }

  void publishWaiting(@Nullable RecordSnapshot record) {
    publish(new Update(Phase.WAITING, record, false, null, true));
  }

  void publishRunning(Claim claim) {
    publish(
        new Update(
            Phase.RUNNING, RecordSnapshot.ofRunning(claim), claim.lease() != null, null, false));
  }

  /** With neither {@code record} nor {@code failure}, the duplicates claim the key themselves. */
  void publishEnded(@Nullable RecordSnapshot record, @Nullable StoreUnavailableException failure) {
    publish(new Update(Phase.ENDED, record, latest.leased, failure, latest.contended));
  }

  private synchronized void publish(Update update) {
    if (latest.phase != Phase.ENDED) {
      latest = update;
      notifyAll();
    }
  }

  /** Lets later calls in {@code transaction} replay a record that no other call may see yet. */
  void publishUncommitted(TransactionHandle transaction, @Nullable RecordSnapshot record) {
    uncommitted = record == null ? null : new UncommittedRecord(transaction, record);
  }

  @Nullable RecordSnapshot getUncommitted(@Nullable TransactionHandle transaction) {
    UncommittedRecord current = uncommitted;
    return current != null && current.transaction.equals(transaction) && latest.phase != Phase.ENDED
        ? current.record
        : null;
  }

  /** Marks the call as asynchronous, so that a duplicate on the leader's thread may wait for it. */
  void detachFromThread() {
    leaderThread = null;
  }

  boolean isLedByCurrentThread() {
    return Thread.currentThread().equals(leaderThread) && latest.phase != Phase.ENDED;
  }

  Update getLatest() {
    return latest;
  }

  /**
   * Returns an update that was true at some time after this method was called, or the latest one at
   * the timeout. An older record could reject a duplicate whose predecessor has since ended.
   */
  @SuppressWarnings("ReferenceEquality") // An equal update is still a newer one.
  synchronized Update awaitCurrentUpdate(long timeoutNanos) throws InterruptedException {
    Update seen = latest;
    awaitCondition(
        () -> latest != seen || seen.phase == Phase.RUNNING || seen.phase == Phase.ENDED,
        timeoutNanos);
    return latest;
  }

  /**
   * Returns the latest update at the end or the timeout; null if {@code maxWaiters} are waiting.
   */
  synchronized @Nullable Update awaitEnd(long timeoutNanos, int maxWaiters)
      throws InterruptedException {
    if (waiterCount >= maxWaiters && latest.phase != Phase.ENDED) {
      return null;
    }
    waiterCount++;
    try {
      awaitCondition(() -> latest.phase == Phase.ENDED, timeoutNanos);
      return latest;
    } finally {
      waiterCount--;
    }
  }

  private synchronized void awaitCondition(BooleanSupplier condition, long timeoutNanos)
      throws InterruptedException {
    long deadline = System.nanoTime() + timeoutNanos;
    for (long remaining;
        !condition.getAsBoolean() && (remaining = deadline - System.nanoTime()) > 0; ) {
      TimeUnit.NANOSECONDS.timedWait(this, remaining);
    }
  }
}
