package dev.idempotency.benchmarks;

import dev.idempotency.benchmarks.DriverApplication.Guard;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** The R2DBC and MongoDB stores, against the baseline on the same driver. */
final class DriverBenchmarks implements AutoCloseable {

  private static final String R2DBC_PREFIX = "r2dbc-";

  private final Server server;
  private final DriverApplication app;
  private final BenchmarkRunner runner;

  DriverBenchmarks(String serverName, BenchmarkRunner runner) {
    this.runner = runner;
    ServerKind kind =
        ServerKind.valueOf(serverName.replace(R2DBC_PREFIX, "").toUpperCase(Locale.ROOT));
    server = Server.start(kind);
    app =
        kind == ServerKind.MONGODB
            ? new MongoApplication(server.createMongoUri())
            : new R2dbcApplication(server.createDatabase());
    Application.requireReplay("The annotation", order -> app.place(order, Guard.LIBRARY));
    Application.requireReplay("The baseline", order -> app.place(order, Guard.BASELINE));
  }

  static boolean supports(String serverName) {
    return serverName.startsWith(R2DBC_PREFIX) || serverName.equals("mongodb");
  }

  List<BenchmarkCase> getBenchmarks() {
    return List.of(
        new BenchmarkCase("first-64", () -> measureFirstCalls(64, Target.atLeast(2))),
        new BenchmarkCase("first-1", () -> measureFirstCalls(1, Target.NONE)),
        new BenchmarkCase("replay-64", this::measureReplays),
        new BenchmarkCase("tx-result", () -> measureTransaction(true)),
        new BenchmarkCase("tx-void", () -> measureTransaction(false)));
  }

  void reset() {
    app.clear();
  }

  private List<ReportLine> measureFirstCalls(int threads, Target target) throws Exception {
    return LeasedBenchmarks.reportFirstCalls(
        runner.run(
            Load.of(threads),
            () -> app.place(Order.createUnique(), Guard.LIBRARY),
            () -> app.place(Order.createUnique(), Guard.BASELINE),
            () -> app.place(Order.createUnique(), Guard.LOWER_BOUND)),
        target);
  }

  private List<ReportLine> measureReplays() throws Exception {
    return LeasedBenchmarks.measureReplays(
        runner,
        order -> app.place(order, Guard.LIBRARY),
        order -> app.place(order, Guard.BASELINE),
        Target.NONE);
  }

  private List<ReportLine> measureTransaction(boolean keepResult) throws Exception {
    BenchmarkVariant[] variants =
        Stream.of(Guard.LIBRARY, Guard.NONE, Guard.BASELINE, Guard.LOWER_BOUND)
            .map(guard -> createTransactionVariant(guard, keepResult))
            .toArray(BenchmarkVariant[]::new);
    List<BenchmarkRunner.Score> scores = runner.withTripleIterations().run(Load.of(1), variants);
    return List.of(
        TransactionalBenchmarks.reportOverhead("time added", scores, 0, Target.atMost(1.1)),
        TransactionalBenchmarks.reportOverhead("lower bound", scores, 3, Target.NONE));
  }

  private BenchmarkVariant createTransactionVariant(Guard guard, boolean keepResult) {
    return () -> {
      Order order = Order.createUnique();
      app.take(order, guard, keepResult);
      return order;
    };
  }

  @Override
  public void close() {
    app.close();
    server.close();
  }
}
