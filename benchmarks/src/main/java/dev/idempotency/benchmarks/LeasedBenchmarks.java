package dev.idempotency.benchmarks;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.Stream;

/** First calls and replays outside a transaction. */
final class LeasedBenchmarks {

  private static final String THROUGHPUT_LABEL = "calls, against the baseline";

  private final BenchmarkEnvironment environment;
  private final BenchmarkRunner runner;

  LeasedBenchmarks(BenchmarkEnvironment environment, BenchmarkRunner runner) {
    this.environment = environment;
    this.runner = runner;
  }

  List<BenchmarkCase> getBenchmarks() {
    boolean redis = !environment.getKind().isDatabase();
    return List.of(
        new BenchmarkCase("first-64", () -> measureFirstCallsWithBounds(64)),
        new BenchmarkCase("first-16", () -> measureFirstCallsWithBounds(16)),
        new BenchmarkCase("first-4", () -> measureFirstCallsWithBounds(4)),
        new BenchmarkCase("first-1", () -> measureFirstCallsWithBounds(1)),
        new BenchmarkCase("replay-64", () -> measureReplays(Target.atLeast(redis ? 1.4 : 2))),
        new BenchmarkCase("void-64", () -> measureConsumer(64)),
        new BenchmarkCase("void-1", () -> measureConsumer(1)),
        new BenchmarkCase("delay-64", () -> measureWithLatency(64)),
        new BenchmarkCase("delay-1", () -> measureWithLatency(1)));
  }

  List<BenchmarkCase> getVirtualThreadBenchmarks() {
    return List.of(
        new BenchmarkCase(
            "virtual-1000", () -> measureFirstCalls(environment.getPrimaryApplication(), 1000)));
  }

  private List<ReportLine> measureFirstCalls(ServerApplication app, int threads) throws Exception {
    List<BenchmarkRunner.Score> scores =
        runner.run(Load.of(threads), createLibraryVariant(app), createBaselineVariant(app));
    return List.of(
        reportThroughput(THROUGHPUT_LABEL, scores.get(0), scores.get(1), Target.NONE),
        reportP99(scores));
  }

  private List<ReportLine> measureFirstCallsWithBounds(int threads) throws Exception {
    ServerApplication app = environment.getPrimaryApplication();
    List<BenchmarkRunner.Score> scores =
        runner.run(
            Load.of(threads),
            createLibraryVariant(app),
            createBaselineVariant(app),
            () -> app.getBaseline().writeTwice(Order.createUnique()));
    return reportFirstCalls(scores, getTarget(threads));
  }

  /** Reports the scores of the library, the baseline and the lower bound. */
  static List<ReportLine> reportFirstCalls(List<BenchmarkRunner.Score> scores, Target target) {
    return List.of(
        reportThroughput(THROUGHPUT_LABEL, scores.get(0), scores.get(1), target),
        reportP99(scores),
        reportThroughput(
            "lower bound: two writes, against the baseline",
            scores.get(2),
            scores.get(1),
            Target.NONE));
  }

  private Target getTarget(int threads) {
    Map<Integer, Double> ratioByThreads =
        switch (environment.getKind()) {
          case REDIS -> Map.of(1, 1.2, 4, 1.3, 16, 1.5, 64, 1.6);
          case VALKEY -> Map.of(1, 1.35, 4, 1.4, 16, 1.7, 64, 1.9);
          default -> Map.of(1, 1.1, 4, 1.1, 64, 4.0);
        };
    Double ratio = ratioByThreads.get(threads);
    return ratio == null ? Target.NONE : Target.atLeast(ratio);
  }

  private List<ReportLine> measureWithLatency(int threads) throws Exception {
    ServerApplication app = environment.getProxiedApplication();
    environment.getProxy().setLatency(Duration.ofMillis(1));
    return measureFirstCalls(app, threads);
  }

  private List<ReportLine> measureReplays(Target target) throws Exception {
    ServerApplication app = environment.getPrimaryApplication();
    return measureReplays(runner, app.getOrders()::place, app.getBaseline()::place, target);
  }

  static List<ReportLine> measureReplays(
      BenchmarkRunner runner,
      Function<Order, Receipt> library,
      Function<Order, Receipt> baseline,
      Target target)
      throws Exception {
    List<Order> orders =
        Stream.generate(Order::createUnique)
            .limit(Math.max(256, runner.scaleCount(1_000)))
            .toList();
    List<BenchmarkRunner.Score> scores =
        runner.run(
            Load.of(64),
            createReplayVariant(orders, library),
            createReplayVariant(orders, baseline));
    return List.of(
        reportThroughput(THROUGHPUT_LABEL, scores.get(0), scores.get(1), target),
        reportP99(scores));
  }

  /** Cycles through {@code orders}, so that concurrent calls have different keys. */
  static BenchmarkVariant createReplayVariant(List<Order> orders, Function<Order, Receipt> place) {
    List<Receipt> receipts = orders.parallelStream().map(place).toList();
    AtomicInteger calls = new AtomicInteger();
    return () -> {
      int next = Math.floorMod(calls.getAndIncrement(), orders.size());
      Receipt replay = place.apply(orders.get(next));
      if (replay.number() != receipts.get(next).number()) {
        throw new IllegalStateException("A replay differs from the first result");
      }
      return replay;
    };
  }

  private List<ReportLine> measureConsumer(int threads) throws Exception {
    ServerApplication app = environment.getPrimaryApplication();
    BenchmarkVariant library =
        () -> {
          Order order = Order.createUnique();
          app.getOrders().consume(order);
          return order;
        };
    List<BenchmarkRunner.Score> scores =
        runner.run(
            Load.of(threads), library, () -> app.markWithSpringIntegration(Order.createUnique()));
    return List.of(
        reportThroughput(
            "calls, against Spring Integration", scores.get(0), scores.get(1), Target.NONE));
  }

  private static BenchmarkVariant createLibraryVariant(Application app) {
    return () -> app.getOrders().place(Order.createUnique());
  }

  private static BenchmarkVariant createBaselineVariant(ServerApplication app) {
    return () -> app.getBaseline().place(Order.createUnique());
  }

  static ReportLine reportThroughput(
      String measure, BenchmarkRunner.Score library, BenchmarkRunner.Score other, Target target) {
    return ReportLine.ratio(
        measure, Unit.PER_SECOND, library.perSecond(), other.perSecond(), target);
  }

  private static ReportLine reportP99(List<BenchmarkRunner.Score> scores) {
    return ReportLine.ratio(
        "p99 latency, against the baseline",
        Unit.MICROSECONDS,
        scores.get(0).p99Micros(),
        scores.get(1).p99Micros(),
        Target.atMost(1.0));
  }
}
