package dev.idempotency.scenarios;

import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.IntFunction;

/** Runs calls on daemon threads and collects their results. */
final class ConcurrentCalls {

  private static final ExecutorService EXECUTOR =
      Executors.newCachedThreadPool(task -> {
        Thread thread = new Thread(task);
        thread.setDaemon(true);
        return thread;
      });

  private ConcurrentCalls() {}

  static <T> Future<T> submit(Callable<T> call) {
    return EXECUTOR.submit(call);
  }

  /** Submits {@code call} and asserts that it has not completed after 150 ms. */
  static <T> Future<T> submitAndAssertBlocked(Callable<T> call) {
    Future<T> future = submit(call);
    assertThatExceptionOfType(TimeoutException.class)
        .isThrownBy(() -> future.get(150, TimeUnit.MILLISECONDS));
    return future;
  }

  static <T> List<T> invokeConcurrently(int threadCount, IntFunction<T> call) throws Exception {
    CyclicBarrier barrier = new CyclicBarrier(threadCount);
    List<Future<T>> calls = new ArrayList<>();
    for (int i = 0; i < threadCount; i++) {
      int index = i;
      calls.add(
          submit(() -> {
            barrier.await();
            return call.apply(index);
          }));
    }
    List<T> results = new ArrayList<>();
    for (Future<T> future : calls) {
      results.add(getResult(future));
    }
    return results;
  }

  static <T> T getResult(Future<T> call) throws Exception {
    try {
      return call.get(60, TimeUnit.SECONDS);
    } catch (ExecutionException e) {
      throw e.getCause() instanceof Exception cause ? cause : e;
    }
  }
}
