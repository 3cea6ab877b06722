package dev.idempotency.benchmarks;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** Larger results, more records, and the memory usage per record. */
final class SizeBenchmarks {

  private final BenchmarkEnvironment environment;
  private final BenchmarkRunner runner;

  SizeBenchmarks(BenchmarkEnvironment environment, BenchmarkRunner runner) {
    this.environment = environment;
    this.runner = runner;
  }

  List<BenchmarkCase> getBenchmarks() {
    List<BenchmarkCase> benchmarks = new ArrayList<>();
    if (!environment.getKind().isDatabase()) {
      benchmarks.add(new BenchmarkCase("bytes", this::measureBytesPerRecord));
    }
    benchmarks.add(new BenchmarkCase("result-10k", this::measureMediumResults));
    benchmarks.add(new BenchmarkCase("result-1m", this::measureLargeResults));
    benchmarks.add(new BenchmarkCase("records-1m", this::measureRecordCount));
    return benchmarks;
  }

  private List<ReportLine> measureBytesPerRecord() {
    RedisApplication app = (RedisApplication) environment.getPrimaryApplication();
    Order sample = Order.createUnique();
    app.getOrders().place(sample);
    int result = app.getStoredResultBytes(sample);
    int records = runner.scaleCount(25_000);
    long before = app.getUsedMemory();
    IntStream.range(0, records)
        .parallel()
        .forEach(_ -> app.getOrders().place(Order.createUnique()));
    double overhead = (double) (app.getUsedMemory() - before) / records - result;
    return List.of(
        ReportLine.amount(
            "memory per record beyond a stored result of " + result + " B",
            Unit.BYTES,
            new Series(List.of(overhead)),
            null,
            Target.atMost(250, Unit.BYTES)));
  }

  private List<ReportLine> measureMediumResults() throws Exception {
    List<BenchmarkRunner.Score> scores =
        runner.run(Load.of(64), createLibraryVariant(10_000), createBaselineVariant(10_000));
    return List.of(
        LeasedBenchmarks.reportThroughput(
            "calls, against the baseline", scores.get(0), scores.get(1), Target.NONE));
  }

  private List<ReportLine> measureLargeResults() throws Exception {
    List<BenchmarkRunner.Score> scores =
        runner.run(
            Load.of(1),
            createLibraryVariant(1_000_000),
            createBaselineVariant(1_000_000),
            createLibraryVariant(100_000));
    return List.of(
        LeasedBenchmarks.reportThroughput(
            "calls, against the baseline", scores.get(0), scores.get(1), Target.NONE),
        ReportLine.ratio(
            "time of a call, against a result of 100 KB",
            Unit.MICROSECONDS,
            scores.get(0).meanMicros(),
            scores.get(2).meanMicros(),
            Target.atMost(10.0)));
  }

  private BenchmarkVariant createLibraryVariant(int resultBytes) {
    Orders orders = environment.getPrimaryApplication().getOrders();
    return () -> orders.place(Order.createUnique(resultBytes));
  }

  private BenchmarkVariant createBaselineVariant(int resultBytes) {
    Baseline baseline = environment.getPrimaryApplication().getBaseline();
    return () -> baseline.place(Order.createUnique(resultBytes));
  }

  private List<ReportLine> measureRecordCount() throws Exception {
    ServerApplication smallStore = environment.getPrimaryApplication();
    try (ServerApplication largeStore = environment.startIsolatedApplication()) {
      BenchmarkVariant largeStoreVariant = () -> largeStore.getOrders().place(Order.createUnique());
      // Warm up before filling, or the warm-up's records would reduce the size difference.
      runner.warmUp(Load.of(64), largeStoreVariant, createLibraryVariant(100));
      largeStore.clear();
      largeStore.fill(runner.scaleCount(1_000_000));
      smallStore.clear();
      smallStore.fill(runner.scaleCount(100_000));
      List<BenchmarkRunner.Score> scores =
          runner.measure(Load.of(64), largeStoreVariant, createLibraryVariant(100));
      return List.of(
          LeasedBenchmarks.reportThroughput(
              "calls from 1,000,000 records on, against 100,000",
              scores.get(0),
              scores.get(1),
              Target.atLeast(0.75)));
    }
  }
}
