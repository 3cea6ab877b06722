package dev.idempotency.redis;

import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.QueryTimeoutException;

/** The deadline that all requests of one store call share. */
final class RedisDeadline {

  private final Duration timeout;
  private final long timeoutNanos;
  private final long startNanos = System.nanoTime();

  RedisDeadline(Duration timeout) {
    this.timeout = timeout;
    this.timeoutNanos = TimeUnit.NANOSECONDS.convert(timeout);
  }

  long getRemainingNanos() {
    return timeoutNanos - (System.nanoTime() - startNanos);
  }

  boolean isExpired() {
    return getRemainingNanos() <= 0;
  }

  /** Call before sending a request, so that none is sent after its caller has timed out. */
  void requireNotExpired() {
    if (isExpired()) {
      throw createTimeoutException();
    }
  }

  /**
   * Waits uninterruptibly, and restores the interrupt flag.
   *
   * @throws RuntimeException the translated failure of {@code future}, or {@link
   *     QueryTimeoutException}
   */
  <T extends @Nullable Object> T await(Future<T> future) {
    boolean interrupted = false;
    try {
      while (true) {
        try {
          return future.get(getRemainingNanos(), TimeUnit.NANOSECONDS);
        } catch (InterruptedException _) {
          interrupted = true;
        }
      }
    } catch (TimeoutException _) {
      throw createTimeoutException();
    } catch (ExecutionException | CancellationException e) {
      throw RedisErrors.translate(requireNonNullElse(e.getCause(), e));
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** Sleeps uninterruptibly for {@code delay}, or until the deadline if that is earlier. */
  void sleep(Duration delay) {
    long nanos = Math.min(delay.toNanos(), getRemainingNanos());
    new CompletableFuture<Boolean>().completeOnTimeout(true, nanos, TimeUnit.NANOSECONDS).join();
  }

  private QueryTimeoutException createTimeoutException() {
    return new QueryTimeoutException("Redis did not reply within " + timeout.toMillis() + " ms");
  }
}
