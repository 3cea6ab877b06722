package dev.idempotency.torture;

import dev.idempotency.Idempotent;
import dev.idempotency.OnUncertain;
import dev.idempotency.test.servers.Server;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Import;
import org.springframework.transaction.annotation.Transactional;

/** Sends distinct keys through one application, and fails if its heap or thread count grows. */
@EnableAutoConfiguration
@Import({SoakRun.Counter.class, MongoWorkerConfiguration.class})
final class SoakRun {

  private static final int THREAD_COUNT = 64;
  private static final int SAMPLE_COUNT = 10;

  /** With a million keys, a leak of three bytes per key exceeds this limit. */
  private static final long MAX_HEAP_GROWTH_BYTES = 2 << 20;

  /** The engine starts threads on demand, up to its limit of concurrent store requests. */
  private static final int MAX_THREAD_GROWTH = 8;

  private record Sample(long heapBytes, int threadCount) {}

  private SoakRun() {}

  /** Takes the server and the number of keys, from scripts/soak. */
  public static void main(String[] arguments) {
    StoreVariant variant = StoreVariant.parse(arguments[0]);
    int keysPerSample = (Integer.parseInt(arguments[1]) + SAMPLE_COUNT - 1) / SAMPLE_COUNT;
    System.out.printf("%n%s, heap of %d MiB%n", variant, Runtime.getRuntime().maxMemory() >> 20);
    List<Sample> samples = new ArrayList<>();
    ExecutorService executor = Executors.newFixedThreadPool(THREAD_COUNT);
    try (ServerGroup servers = new ServerGroup(variant);
        ConfigurableApplicationContext context = start(servers)) {
      Counter counter = context.getBean(Counter.class);
      for (int round = 1; round <= SAMPLE_COUNT; round++) {
        long end = (long) round * keysPerSample;
        AtomicLong next = new AtomicLong(end - keysPerSample);
        Runnable caller =
            () -> {
              for (long key; (key = next.getAndIncrement()) < end; ) {
                send(counter, key);
              }
            };
        IntStream.range(0, THREAD_COUNT)
            .mapToObj(_ -> CompletableFuture.runAsync(caller, executor))
            .toList()
            .forEach(CompletableFuture::join);
        Sample sample = takeSample();
        samples.add(sample);
        System.out.printf(
            "%9d keys, %9d executions: heap %6d KiB, %d threads%n",
            end, counter.getExecutionCount(), sample.heapBytes >> 10, sample.threadCount);
        assertState(
            counter.getExecutionCount() == end,
            "executionCount=%d, expected %d".formatted(counter.getExecutionCount(), end));
      }
    } finally {
      executor.shutdownNow();
    }
    Sample baseline = samples.get(1);
    Sample last = samples.get(SAMPLE_COUNT - 1);
    assertState(
        last.heapBytes - baseline.heapBytes <= MAX_HEAP_GROWTH_BYTES,
        "The heap grew from %d to %d bytes".formatted(baseline.heapBytes, last.heapBytes));
    assertState(
        last.threadCount - baseline.threadCount <= MAX_THREAD_GROWTH,
        "The thread count grew from %d to %d".formatted(baseline.threadCount, last.threadCount));
    System.out.println("The heap and the thread count are stable.");
  }

  private static ConfigurableApplicationContext start(ServerGroup servers) {
    List<String> arguments = new ArrayList<>(servers.getApplicationArguments(Server::port));
    arguments.add("--idempotency.store=" + servers.variant.store);
    arguments.add("--idempotency.store-timeout=30s");
    return SpringApplication.run(SoakRun.class, arguments.toArray(String[]::new));
  }

  private static void send(Counter counter, long key) {
    Supplier<Long> call =
        () ->
            switch ((int) (key % 5)) {
              case 0 -> counter.incrementInTransaction(key);
              case 1, 2 -> counter.incrementWithHold(key);
              default -> counter.incrementWithRetry(key);
            };
    Long first = call.get();
    assertState(
        key % 99 != 0 || call.get().equals(first), "A replay differs from the first result");
  }

  private static Sample takeSample() {
    ManagementFactory.getMemoryMXBean().gc();
    return new Sample(
        ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed(),
        ManagementFactory.getThreadMXBean().getThreadCount());
  }

  private static void assertState(boolean condition, String message) {
    if (!condition) {
      throw new IllegalStateException(message);
    }
  }

  static class Counter {

    private final AtomicLong executionCount = new AtomicLong();

    @Idempotent(name = "in-transaction", key = "#key")
    @Transactional
    public long incrementInTransaction(long key) {
      return executionCount.incrementAndGet();
    }

    @Idempotent(name = "hold", key = "#key", onUncertain = OnUncertain.HOLD)
    public long incrementWithHold(long key) {
      return executionCount.incrementAndGet();
    }

    @Idempotent(name = "retry", key = "#key")
    public long incrementWithRetry(long key) {
      return executionCount.incrementAndGet();
    }

    public long getExecutionCount() {
      return executionCount.get();
    }
  }
}
