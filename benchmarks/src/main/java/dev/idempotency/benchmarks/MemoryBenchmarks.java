package dev.idempotency.benchmarks;

import static java.util.Objects.requireNonNull;

import dev.idempotency.memory.MemoryStore;
import java.lang.reflect.Field;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;

/** The engine's overhead: a first call on the memory store, on one thread. */
final class MemoryBenchmarks implements AutoCloseable {

  private final BenchmarkRunner runner;
  private @Nullable Application app;

  MemoryBenchmarks(BenchmarkRunner runner) {
    this.runner = runner;
  }

  List<BenchmarkCase> getBenchmarks() {
    return List.of(new BenchmarkCase("first-1", this::measureFirstCall));
  }

  private List<ReportLine> measureFirstCall() throws Exception {
    List<BenchmarkRunner.Score> scores =
        runner.run(
            Load.of(1).untimed(),
            createLibraryVariant(),
            new MinimalVariant(),
            () -> Receipt.of(Order.createUnique()));
    return List.of(
        ReportLine.ratio(
            "time of a call, against hashing, encoding and a map put",
            Unit.MICROSECONDS,
            scores.get(0).meanMicros(),
            scores.get(1).meanMicros(),
            Target.atMost(2.0)),
        ReportLine.amount(
            "time of the work that all leased rows guard, with no guard",
            Unit.MICROSECONDS,
            scores.get(2).meanMicros(),
            null,
            Target.NONE));
  }

  private BenchmarkVariant createLibraryVariant() {
    // The iterations create more records than the store's default limit.
    app =
        new Application(
            "memory",
            Map.of(
                "idempotency.memory.max-records",
                Integer.MAX_VALUE,
                "idempotency.memory.max-size",
                "1TB"));
    Orders orders = app.getOrders();
    // A store cannot delete live records, and a new application would need another warm-up.
    Field recordsField =
        requireNonNull(ReflectionUtils.findField(MemoryStore.class, null, ConcurrentHashMap.class));
    ReflectionUtils.makeAccessible(recordsField);
    Map<?, ?> records =
        (Map<?, ?>)
            requireNonNull(ReflectionUtils.getField(recordsField, app.getBean(MemoryStore.class)));
    return new BenchmarkVariant() {
      @Override
      public void prepare() {
        records.clear();
        System.gc();
      }

      @Override
      public Object call() {
        return orders.place(Order.createUnique());
      }
    };
  }

  @Override
  public void close() {
    if (app != null) {
      app.close();
    }
  }

  private static final class MinimalVariant implements BenchmarkVariant {
    private final Map<String, byte[][]> records = new ConcurrentHashMap<>();

    @Override
    public void prepare() {
      records.clear();
      System.gc();
    }

    @Override
    public Object call() {
      Order order = Order.createUnique();
      byte[] hash = Baseline.hash(order);
      Receipt receipt = Receipt.of(order);
      records.put(order.id(), new byte[][] {hash, Baseline.JSON.writeValueAsBytes(receipt)});
      return receipt;
    }
  }
}
