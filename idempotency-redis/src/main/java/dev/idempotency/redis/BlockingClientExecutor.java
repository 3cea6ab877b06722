package dev.idempotency.redis;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadFactory;
import java.util.function.Supplier;

/**
 * Runs blocking client calls on virtual threads. The caller can then time out, its interrupt does
 * not reach the client, and the call cannot join a {@code MULTI} that is bound to its thread.
 */
final class BlockingClientExecutor {

  private static final ThreadFactory THREAD_FACTORY =
      Thread.ofVirtual().name("idempotency-redis").inheritInheritableThreadLocals(false).factory();

  private BlockingClientExecutor() {}

  static void execute(Runnable task) {
    THREAD_FACTORY.newThread(task).start();
  }

  static CompletableFuture<Void> runAsync(Runnable task) {
    return CompletableFuture.runAsync(task, BlockingClientExecutor::execute);
  }

  static <T> CompletableFuture<T> supplyAsync(Supplier<T> task) {
    return CompletableFuture.supplyAsync(task, BlockingClientExecutor::execute);
  }
}
