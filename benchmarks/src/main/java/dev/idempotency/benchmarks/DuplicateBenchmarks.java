package dev.idempotency.benchmarks;

import dev.idempotency.RequestInProgressException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Duplicates of a call that is still running. */
final class DuplicateBenchmarks {

  private static final Duration CALL_DURATION = Duration.ofMillis(20);
  private static final Duration CONTENDED_CALL_DURATION = Duration.ofMillis(400);

  /** Allows for one additional poll, or for a purge during the measurement. */
  private static final Target NO_GROWTH = Target.atMost(1.25);

  private final BenchmarkEnvironment environment;
  private final BenchmarkRunner runner;

  private interface GuardedCall {
    Receipt place(Order order, Runnable work);
  }

  DuplicateBenchmarks(BenchmarkEnvironment environment, BenchmarkRunner runner) {
    this.environment = environment;
    this.runner = runner;
  }

  List<BenchmarkCase> getBenchmarks() {
    return List.of(
        new BenchmarkCase("wait-local", () -> measureWait(environment.getPrimaryApplication(), 1)),
        new BenchmarkCase("wait-remote", () -> measureWait(environment.getSecondApplication(), 5)),
        new BenchmarkCase(
            "duplicates-local", () -> measureContention(environment.getProxiedApplication())),
        new BenchmarkCase(
            "duplicates-remote", () -> measureContention(environment.getPrimaryApplication())));
  }

  private List<ReportLine> measureWait(ServerApplication waiter, int targetMillis)
      throws Exception {
    ServerApplication owner = environment.getPrimaryApplication();
    runner.warmUp(Load.of(1), () -> waiter.getOrders().placeSlowly(Order.createUnique(), () -> {}));
    List<Double> library = new ArrayList<>();
    List<Double> baseline = new ArrayList<>();
    for (int iteration = 0; iteration < runner.getIterationCount(); iteration++) {
      for (int i = 0; i < 8; i++) {
        library.add(
            measureDuplicateLatency(
                owner.getOrders()::placeSlowly, waiter.getOrders()::placeSlowly));
      }
      baseline.add(
          measureDuplicateLatency(owner.getBaseline()::place, waiter.getBaseline()::place));
    }
    return List.of(
        ReportLine.amount(
            "latency after the first call's return, against the baseline",
            Unit.MILLISECONDS,
            new Series(library),
            new Series(baseline),
            Target.atMost(targetMillis, Unit.MILLISECONDS)));
  }

  /** Returns how many milliseconds after the first call its duplicate returns. */
  private static double measureDuplicateLatency(GuardedCall first, GuardedCall duplicate) {
    Order order = Order.createUnique();
    CompletableFuture<Boolean> running = new CompletableFuture<>();
    CompletableFuture<Long> completionNanos =
        runOnNewThread(() -> {
          running.join();
          // Arrive at a random time in the call's first half, to avoid a bias from the poll
          // interval.
          sleep(
              CALL_DURATION.multipliedBy(ThreadLocalRandom.current().nextInt(500)).dividedBy(1000));
          duplicate.place(order, DuplicateBenchmarks::failOnExecution);
          return System.nanoTime();
        });
    first.place(
        order,
        () -> {
          running.complete(true);
          sleep(CALL_DURATION);
        });
    long end = System.nanoTime();
    return Math.max(0, completionNanos.join() - end) / 1e6;
  }

  private List<ReportLine> measureContention(Application owner) {
    List<Double> with1000Duplicates = new ArrayList<>();
    List<Double> with10Duplicates = new ArrayList<>();
    for (int iteration = 0; iteration < Math.min(3, runner.getIterationCount()); iteration++) {
      with1000Duplicates.add(countRoundTrips(owner, 1_000));
      with10Duplicates.add(countRoundTrips(owner, 10));
    }
    return List.of(
        ReportLine.ratio(
            "round trips with 1,000 duplicates, against 10",
            Unit.COUNT,
            new Series(with1000Duplicates),
            new Series(with10Duplicates),
            NO_GROWTH));
  }

  /** Returns the round trips of the instance that gets the duplicates. */
  private double countRoundTrips(Application owner, int duplicates) {
    Orders duplicateTarget = environment.getProxiedApplication().getOrders();
    Order order = Order.createUnique();
    CountDownLatch running = new CountDownLatch(1);
    CountDownLatch arrived = new CountDownLatch(duplicates);
    Supplier<Object> duplicate =
        () -> {
          awaitLatch(running);
          arrived.countDown();
          try {
            return duplicateTarget.placeSlowly(order, DuplicateBenchmarks::failOnExecution);
          } catch (RequestInProgressException waiterLimitExceeded) {
            return waiterLimitExceeded;
          }
        };
    List<CompletableFuture<Object>> results =
        Stream.generate(() -> runOnNewThread(duplicate)).limit(duplicates).toList();
    environment.getProxy().resetRoundTripCount();
    owner
        .getOrders()
        .placeSlowly(
            order,
            () -> {
              running.countDown();
              sleep(CONTENDED_CALL_DURATION);
              awaitLatch(arrived);
            });
    results.forEach(CompletableFuture::join);
    return (double) environment.getProxy().getRoundTripCount();
  }

  private static void failOnExecution() {
    throw new IllegalStateException("A duplicate call executed the method");
  }

  private static <T> CompletableFuture<T> runOnNewThread(Supplier<T> work) {
    return CompletableFuture.supplyAsync(work, task -> new Thread(task).start());
  }

  private static void sleep(Duration duration) {
    long end = System.nanoTime() + duration.toNanos();
    while (end - System.nanoTime() > 0) {
      LockSupport.parkNanos(end - System.nanoTime());
    }
  }

  private static void awaitLatch(CountDownLatch latch) {
    try {
      latch.await();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException(e);
    }
  }
}
