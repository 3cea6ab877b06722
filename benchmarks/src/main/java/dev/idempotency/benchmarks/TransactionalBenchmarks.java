package dev.idempotency.benchmarks;

import dev.idempotency.test.servers.ServerKind;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.springframework.jdbc.core.JdbcTemplate;

/** The time that a guard adds to a transaction of one UPDATE. */
final class TransactionalBenchmarks {

  private final BenchmarkEnvironment environment;
  private final BenchmarkRunner runner;

  TransactionalBenchmarks(BenchmarkEnvironment environment, BenchmarkRunner runner) {
    this.environment = environment;
    this.runner = runner;
  }

  List<BenchmarkCase> getBenchmarks() {
    return List.of(
        new BenchmarkCase("tx-result", this::measureWithResult),
        new BenchmarkCase("tx-void", this::measureWithoutResult),
        new BenchmarkCase("tx-replay", this::measureReplay),
        new BenchmarkCase("tx-32", () -> measureThroughput(getApplication(), 32)),
        new BenchmarkCase("tx-delay", this::measureWithLatency),
        new BenchmarkCase("tx-jpa", this::measureJpa));
  }

  private List<ReportLine> measureWithResult() throws Exception {
    Stock stock = getApplication().getStock();
    List<BenchmarkRunner.Score> scores =
        runner
            .withTripleIterations()
            .run(
                Load.of(1),
                () -> stock.take(Order.createUnique()),
                createUnguardedVariant(),
                createBaselineVariant(true),
                createMinimalVariant(getApplication()::sendNoOpRequest));
    return List.of(
        reportOverhead(
            "time added",
            scores,
            0,
            Target.atMost(environment.getKind() == ServerKind.POSTGRESQL ? 1.0 : 1.1)),
        reportOverhead("lower bound: an INSERT and a no-op round trip", scores, 3, Target.NONE));
  }

  private List<ReportLine> measureWithoutResult() throws Exception {
    JdbcApplication app = getApplication();
    Stock stock = app.getStock();
    BenchmarkVariant library =
        () -> {
          Order order = Order.createUnique();
          stock.consume(order);
          return order;
        };
    BenchmarkVariant springIntegration =
        createVariant((order, work) -> {
          app.markWithSpringIntegration(order);
          return work.get();
        });
    List<BenchmarkRunner.Score> scores =
        runner
            .withTripleIterations()
            .run(
                Load.of(1),
                library,
                createUnguardedVariant(),
                createBaselineVariant(false),
                createMinimalVariant(() -> {}),
                springIntegration);
    return List.of(
        reportOverhead("time added", scores, 0, Target.atMost(0.65)),
        reportOverhead("lower bound: one INSERT", scores, 3, Target.NONE),
        reportOverhead("Spring Integration", scores, 4, Target.NONE));
  }

  private List<ReportLine> measureReplay() throws Exception {
    Stock stock = getApplication().getStock();
    Baseline baseline = getApplication().getBaseline();
    List<Order> orders = Stream.generate(Order::createUnique).limit(256).toList();
    List<BenchmarkRunner.Score> scores =
        runner.run(
            Load.of(1),
            LeasedBenchmarks.createReplayVariant(orders, stock::take),
            LeasedBenchmarks.createReplayVariant(
                orders, order -> (Receipt) stock.takeWithGuard(_ -> baseline.place(order), order)));
    return List.of(
        ReportLine.ratio(
            "time, against a transaction of one SELECT",
            Unit.MICROSECONDS,
            scores.get(0).medianMicros(),
            scores.get(1).medianMicros(),
            Target.NONE));
  }

  private List<ReportLine> measureWithLatency() throws Exception {
    JdbcApplication app = (JdbcApplication) environment.getProxiedApplication();
    environment.getProxy().setLatency(Duration.ofMillis(1));
    return measureThroughput(app, 1);
  }

  private List<ReportLine> measureThroughput(JdbcApplication app, int threads) throws Exception {
    Stock stock = app.getStock();
    BenchmarkVariant baseline =
        () -> {
          Order order = Stock.createOrderOfRandomItem();
          return stock.takeWithGuard(
              work -> app.getBaseline().inTransaction(order, work, true), order);
        };
    List<BenchmarkRunner.Score> scores =
        runner.run(Load.of(threads), () -> stock.take(Stock.createOrderOfRandomItem()), baseline);
    return List.of(
        LeasedBenchmarks.reportThroughput(
            "calls, against the baseline", scores.get(0), scores.get(1), Target.NONE));
  }

  private List<ReportLine> measureJpa() throws Exception {
    try (Application app =
        getApplication().startWith(Map.of("spring.jpa.open-in-view", false), JpaStock.class)) {
      JpaStock stock = app.getBean(JpaStock.class);
      Application.requireReplay("The annotation under JPA", stock::take);
      JdbcBaseline baseline = new JdbcBaseline(app.getBean(JdbcTemplate.class));
      List<BenchmarkRunner.Score> scores =
          runner
              .withTripleIterations()
              .run(
                  Load.of(1),
                  () -> stock.take(Order.createUnique()),
                  () -> stock.takeWithGuard(Supplier::get, Order.createUnique()),
                  () -> {
                    Order order = Order.createUnique();
                    return stock.takeWithGuard(
                        work -> baseline.inTransaction(order, work, true), order);
                  });
      return List.of(reportOverhead("time added", scores, 0, Target.NONE));
    }
  }

  private BenchmarkVariant createMinimalVariant(Runnable afterWork) {
    JdbcBaseline baseline = getApplication().getBaseline();
    return createVariant((order, work) -> {
      baseline.insert(order);
      Receipt receipt = work.get();
      afterWork.run();
      return receipt;
    });
  }

  private BenchmarkVariant createUnguardedVariant() {
    return createVariant((_, work) -> work.get());
  }

  private BenchmarkVariant createBaselineVariant(boolean keepResult) {
    JdbcBaseline baseline = getApplication().getBaseline();
    return createVariant((order, work) -> baseline.inTransaction(order, work, keepResult));
  }

  private BenchmarkVariant createVariant(BiFunction<Order, Supplier<Receipt>, Receipt> guard) {
    Stock stock = getApplication().getStock();
    return () -> {
      Order order = Order.createUnique();
      return stock.takeWithGuard(work -> guard.apply(order, work), order);
    };
  }

  /** Compares medians, because one slow fsync would exceed the difference of the means. */
  static ReportLine reportOverhead(
      String name, List<BenchmarkRunner.Score> scores, int index, Target target) {
    Series unguarded = scores.get(1).medianMicros();
    return ReportLine.ratio(
        "%s, against what the baseline adds to %s"
            .formatted(name, Unit.MICROSECONDS.format(unguarded.median())),
        Unit.MICROSECONDS,
        scores.get(index).medianMicros().minus(unguarded),
        scores.get(2).medianMicros().minus(unguarded),
        target);
  }

  private JdbcApplication getApplication() {
    return (JdbcApplication) environment.getPrimaryApplication();
  }
}
