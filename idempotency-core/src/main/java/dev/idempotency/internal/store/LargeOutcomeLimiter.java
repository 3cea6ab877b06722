package dev.idempotency.internal.store;

import dev.idempotency.spi.Ack;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;

/**
 * Limits the concurrent writes of large outcomes. A write waits for its turn as long as earlier
 * ones succeed, so a burst takes longer instead of timing out and losing its results.
 */
final class LargeOutcomeLimiter {

  private final Semaphore permits;
  private final Duration timeout;
  private final AtomicLong successCount = new AtomicLong();

  LargeOutcomeLimiter(int permitCount, Duration timeout) {
    this.permits = new Semaphore(permitCount, true);
    this.timeout = timeout;
  }

  List<Ack> send(Supplier<List<Ack>> request) {
    acquirePermit();
    try {
      List<Ack> acks = request.get();
      if (!acks.contains(Ack.AGAIN)) {
        successCount.incrementAndGet();
      }
      return acks;
    } finally {
      permits.release();
    }
  }

  private void acquirePermit() {
    boolean interrupted = false;
    try {
      while (true) {
        long successesBefore = successCount.get();
        try {
          if (permits.tryAcquire(timeout.toNanos(), TimeUnit.NANOSECONDS)) {
            return;
          }
          if (successCount.get() == successesBefore) {
            throw new RequestBatcher.NotSentException(timeout);
          }
        } catch (InterruptedException _) {
          interrupted = true;
        }
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
