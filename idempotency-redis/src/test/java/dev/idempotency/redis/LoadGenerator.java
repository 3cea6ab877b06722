package dev.idempotency.redis;

import static dev.idempotency.redis.RedisFixture.LONG_TIMEOUT;
import static dev.idempotency.redis.RedisFixture.waitUntil;
import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.Operation;
import dev.idempotency.RequestInProgressException;
import dev.idempotency.StoreUnavailableException;
import dev.idempotency.engine.Engine;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/** Threads that send new keys through one engine per store, and retry each until it succeeds. */
final class LoadGenerator implements AutoCloseable {

  private static final int CALLERS = 6;

  private final List<Engine> engines;
  private final List<Operation<String>> operations;
  private final Map<String, Integer> executionCounts = new ConcurrentHashMap<>();
  private final Map<String, String> results = new ConcurrentHashMap<>();
  private final Queue<RuntimeException> failures = new ConcurrentLinkedQueue<>();
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final List<AtomicInteger> resultCounts = new ArrayList<>();
  private final List<Future<?>> callers = new ArrayList<>();
  private volatile boolean stopped;

  /** Each caller's keys begin with each of the prefixes in turn. */
  LoadGenerator(List<RedisStore> stores, Duration timeout, String... prefixes) {
    engines =
        stores.stream().map(store -> Engine.builder(store).storeTimeout(timeout).build()).toList();
    operations =
        engines.stream()
            .map(engine ->
                engine.operation(
                    "orders.place", String.class, options -> options.lease(Duration.ofSeconds(10))))
            .toList();
    for (Operation<String> operation : operations) {
      for (int caller = 0; caller < CALLERS; caller++) {
        AtomicInteger count = new AtomicInteger();
        resultCounts.add(count);
        callers.add(
            threads.submit(() -> {
              while (!stopped) {
                String key = prefixes[count.get() % prefixes.length] + UUID.randomUUID();
                results.put(key, executeWithRetry(operation, key));
                count.incrementAndGet();
                LockSupport.parkNanos(5_000_000);
              }
            }));
      }
    }
  }

  private String executeWithRetry(Operation<String> operation, String key) {
    while (!Thread.currentThread().isInterrupted()) {
      try {
        return operation.execute(
            key,
            null,
            () -> {
              executionCounts.merge(key, 1, Integer::sum);
              return UUID.randomUUID().toString();
            });
      } catch (StoreUnavailableException | RequestInProgressException e) {
        failures.add(e);
        LockSupport.parkNanos(100_000_000);
      }
    }
    throw new IllegalStateException("No result for " + key);
  }

  /** Waits until every caller has received ten more results. */
  void awaitProgress() {
    List<Integer> before = resultCounts.stream().map(AtomicInteger::get).toList();
    waitUntil(() ->
        assertThat(IntStream.range(0, before.size()))
            .as(() -> "callers, after failures such as " + failures.stream().reduce((_, b) -> b))
            .allMatch(i -> resultCounts.get(i).get() >= before.get(i) + 10));
  }

  List<RuntimeException> getFailures() {
    return List.copyOf(failures);
  }

  /** Stops the callers, and has every engine replay every key. */
  void assertEachKeyRanOnce() throws Exception {
    stopped = true;
    for (Future<?> caller : callers) {
      caller.get(LONG_TIMEOUT.toSeconds(), TimeUnit.SECONDS);
    }
    for (Operation<String> operation : operations) {
      results.forEach(
          (key, result) -> assertThat(executeWithRetry(operation, key)).isEqualTo(result));
    }
    assertThat(executionCounts.keySet()).isNotEmpty().isEqualTo(results.keySet());
    assertThat(executionCounts.values()).containsOnly(1);
  }

  @Override
  public void close() {
    stopped = true;
    threads.shutdownNow();
    engines.forEach(Engine::close);
  }
}
