package dev.idempotency.mongodb;

import com.mongodb.MongoException;
import java.time.Duration;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;

/**
 * Runs requests on other threads, so that a caller returns within its timeout. The driver's own
 * {@code timeoutMS} cannot be used, because it replaces the shorter {@code maxTimeMS} that bounds
 * the wait for a lock.
 */
final class MongoRequestExecutor implements AutoCloseable {

  /** Platform threads, because CPU-bound virtual threads must not delay a renewal. */
  private final ExecutorService threads =
      Executors.newCachedThreadPool(
          Thread.ofPlatform()
              .name("idempotency-mongodb-", 1)
              .daemon()
              .inheritInheritableThreadLocals(false)
              .factory());

  /** Returns the result of {@code request}, or its classified failure. Ignores interrupts. */
  <T> T execute(Duration timeout, Supplier<T> request) {
    long deadline = System.nanoTime() + timeout.toNanos();
    Future<T> result = threads.submit(request::get);
    boolean interrupted = false;
    try {
      while (true) {
        try {
          return result.get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
        } catch (InterruptedException _) {
          interrupted = true;
        }
      }
    } catch (TimeoutException e) {
      result.cancel(true); // Ends a wait for a server or a pooled connection.
      throw new IllegalStateException(
          "No response from MongoDB within %d ms (idempotency.store-timeout)"
              .formatted(timeout.toMillis()),
          e);
    } catch (ExecutionException e) {
      switch (e.getCause()) {
        case MongoException failure -> throw MongoErrors.classify(failure);
        case RuntimeException failure -> throw failure;
        case Error error -> throw error;
        case null, default -> throw new IllegalStateException(e);
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  @Override
  public void close() {
    threads.shutdownNow();
  }
}
