package dev.idempotency.internal.store;

import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.IdempotencyStore;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Renews the leases of one store's running calls, many per request. */
public final class LeaseRenewer {

  private static final Logger log = LoggerFactory.getLogger(LeaseRenewer.class);

  private final IdempotencyStore store;
  private final BackgroundThreads threads;
  private final Set<Lease> leases = ConcurrentHashMap.newKeySet();
  private final AtomicBoolean renewing = new AtomicBoolean();
  private volatile long periodNanos = Long.MAX_VALUE;
  private @Nullable ScheduledFuture<?> schedule;

  LeaseRenewer(IdempotencyStore store, BackgroundThreads threads) {
    this.store = store;
    this.threads = threads;
  }

  /**
   * Renews a claim that was sent at {@code sentAt} until {@link #stopRenewing} is called.
   *
   * @param onRevoked called if an operator releases the record or another claim takes it over
   */
  public Lease startRenewing(Claim claim, long sentAt, Runnable onRevoked) {
    Lease lease = new Lease(claim, sentAt, onRevoked);
    leases.add(lease);
    long requiredPeriodNanos = lease.getDurationNanos() / 10;
    if (requiredPeriodNanos < periodNanos) {
      reschedule(requiredPeriodNanos);
    }
    return lease;
  }

  public void stopRenewing(Lease lease) {
    leases.remove(lease);
  }

  private synchronized void reschedule(long requiredPeriodNanos) {
    if (requiredPeriodNanos < periodNanos) {
      close();
      periodNanos = requiredPeriodNanos;
      schedule =
          threads
              .getScheduler()
              .scheduleWithFixedDelay(this::startDueRenewals, 0, periodNanos, TimeUnit.NANOSECONDS);
    }
  }

  private void startDueRenewals() {
    long now = System.nanoTime();
    // A revoked lease and its successor can have the same id, which one request must not repeat.
    Map<RecordId, Lease> due = new HashMap<>();
    leases.stream()
        .filter(lease -> lease.isRenewalDue(now))
        .forEach(lease -> due.put(lease.claim.id(), lease));
    if (!due.isEmpty() && renewing.compareAndSet(false, true)) {
      threads.execute(() -> {
        try {
          renew(List.copyOf(due.values()));
        } finally {
          renewing.set(false);
        }
      });
    }
  }

  /** Renews {@code due} now. A failure is logged, and shows in the state of each lease. */
  public void renew(List<Lease> due) {
    try {
      for (List<Lease> part : StoreClient.partition(due)) {
        long sentAt = System.nanoTime();
        List<Ack> acks = store.renew(part.stream().map(lease -> lease.claim).toList());
        for (int i = 0; i < part.size(); i++) {
          Lease lease = part.get(i);
          lease.onRenewalResult(acks.get(i), sentAt);
          if (acks.get(i) == Ack.LOST && leases.contains(lease)) {
            threads.execute(() -> checkRevoked(lease));
          }
        }
      }
    } catch (RuntimeException e) {
      log.warn("Could not renew {} leases; retrying: {}", due.size(), e.toString());
    }
  }

  /** An absent record was not revoked but lost by the store, and the completion restores it. */
  private void checkRevoked(Lease lease) {
    try {
      store
          .find(List.of(lease.claim.id()))
          .getFirst()
          .filter(record ->
              record.owner() != lease.claim.owner() || record.status() == RecordStatus.RELEASED)
          .ifPresent(_ -> lease.onRevoked.run());
    } catch (RuntimeException e) {
      log.debug("Could not read {} after its lease was lost", lease.claim.id(), e);
    }
  }

  synchronized void close() {
    if (schedule != null) {
      schedule.cancel(false);
    }
  }
}
