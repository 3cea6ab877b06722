package dev.idempotency.jdbc;

import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** One scheduler for timers, and a virtual thread for each task that can block. */
final class JdbcExecutors implements AutoCloseable {

  /** A driver can block in a connection attempt for as long as the server is unresponsive. */
  private static final int MAX_CONNECTION_ATTEMPTS = 64;

  private final ThreadFactory threadFactory =
      Thread.ofVirtual().name("idempotency-jdbc").inheritInheritableThreadLocals(false).factory();
  private final Semaphore connectionAttempts = new Semaphore(MAX_CONNECTION_ATTEMPTS);
  private final ScheduledExecutorService scheduler;
  private final boolean ownsScheduler;

  JdbcExecutors(@Nullable ScheduledExecutorService applicationScheduler) {
    ownsScheduler = applicationScheduler == null;
    scheduler = applicationScheduler != null ? applicationScheduler : createScheduler();
  }

  ScheduledExecutorService getScheduler() {
    return scheduler;
  }

  ThreadFactory getThreadFactory() {
    return threadFactory;
  }

  /** Schedules a task that does not block. It does not run if the scheduler is shut down. */
  Future<?> schedule(Duration delay, Runnable task) {
    try {
      return scheduler.schedule(task, TimeUnit.NANOSECONDS.convert(delay), TimeUnit.NANOSECONDS);
    } catch (RejectedExecutionException e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  void startThread(Runnable task) {
    threadFactory.newThread(task).start();
  }

  /** Runs {@code task} on a thread that an interrupt of the calling thread does not reach. */
  <T> T callOnNewThread(Callable<T> task, QueryDeadline deadline) throws SQLException {
    FutureTask<T> result = new FutureTask<>(task);
    startThread(result);
    return awaitResult(result, deadline);
  }

  /** Opens a connection by the deadline, whatever the driver's timeouts. Closes a late one. */
  Connection openConnection(ConnectionSupplier supplier, QueryDeadline deadline)
      throws SQLException {
    if (!connectionAttempts.tryAcquire()) {
      throw new SQLException(
          MAX_CONNECTION_ATTEMPTS + " connection attempts are still waiting for the database");
    }
    CompletableFuture<Connection> result = new CompletableFuture<>();
    startThread(() -> {
      try {
        Connection connection = supplier.getConnection();
        if (!result.complete(connection)) {
          connection.close();
        }
      } catch (SQLException | RuntimeException e) {
        result.completeExceptionally(e);
      } finally {
        connectionAttempts.release();
      }
    });
    try {
      return awaitResult(result, deadline);
    } catch (SQLException e) {
      if (result.completeExceptionally(e) || result.isCompletedExceptionally()) {
        throw e;
      }
      return result.join();
    }
  }

  /** Waits until the deadline even if the thread is interrupted, and restores the flag. */
  static <T> T awaitResult(Future<T> result, QueryDeadline deadline) throws SQLException {
    boolean interrupted = false;
    try {
      while (true) {
        try {
          return result.get(deadline.nanoTime() - System.nanoTime(), TimeUnit.NANOSECONDS);
        } catch (InterruptedException _) {
          interrupted = true;
        }
      }
    } catch (TimeoutException _) {
      throw deadline.createTimeoutException();
    } catch (ExecutionException e) {
      switch (e.getCause()) {
        case SQLException cause -> throw cause;
        case RuntimeException cause -> throw cause;
        case Error cause -> throw cause;
        case null, default -> throw new SQLException(e);
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** Interrupts no virtual thread, because an interrupt closes the file of an embedded H2. */
  @Override
  public void close() {
    if (ownsScheduler) {
      scheduler.shutdownNow();
    }
  }

  private static ScheduledExecutorService createScheduler() {
    ScheduledThreadPoolExecutor scheduler =
        new ScheduledThreadPoolExecutor(
            1,
            Thread.ofPlatform()
                .name("idempotency-jdbc-scheduler")
                .daemon()
                .inheritInheritableThreadLocals(false)
                .factory());
    scheduler.setRemoveOnCancelPolicy(true);
    return scheduler;
  }
}
