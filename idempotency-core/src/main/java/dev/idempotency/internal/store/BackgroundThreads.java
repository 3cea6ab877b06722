package dev.idempotency.internal.store;

import static java.util.Objects.requireNonNullElseGet;

import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadFactory;
import org.jspecify.annotations.Nullable;

/**
 * The threads of one engine: a scheduler that never blocks, and workers for store requests.
 *
 * <p>The workers are platform threads, because a renewal or a merged request must be sent even
 * while CPU-bound virtual threads occupy every carrier. Their number is bounded by the permits and
 * loops that use them, and idle ones terminate.
 */
public final class BackgroundThreads {

  private final ScheduledExecutorService scheduler;
  private final boolean ownsScheduler;
  private final ExecutorService workers =
      Executors.newCachedThreadPool(createFactory("idempotency-worker-"));

  /** Uses {@code scheduler}, or one of its own if that is null. */
  public BackgroundThreads(@Nullable ScheduledExecutorService scheduler) {
    this.ownsScheduler = scheduler == null;
    this.scheduler =
        requireNonNullElseGet(
            scheduler,
            () ->
                Executors.newSingleThreadScheduledExecutor(
                    createFactory("idempotency-scheduler-")));
  }

  private static ThreadFactory createFactory(String prefix) {
    return Thread.ofPlatform()
        .name(prefix, 1)
        .daemon()
        .inheritInheritableThreadLocals(false)
        .factory();
  }

  /** Returns the scheduler, for tasks that do not block. */
  ScheduledExecutorService getScheduler() {
    return scheduler;
  }

  /** Runs {@code task} on a worker, or on this thread after {@link #close}. */
  void execute(Runnable task) {
    try {
      workers.execute(task);
    } catch (RejectedExecutionException _) {
      task.run();
    }
  }

  public void close() {
    workers.shutdown();
    if (ownsScheduler) {
      scheduler.shutdownNow();
    }
  }
}
