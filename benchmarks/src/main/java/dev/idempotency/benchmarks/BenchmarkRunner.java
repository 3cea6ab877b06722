package dev.idempotency.benchmarks;

import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;
import org.openjdk.jmh.runner.RunnerException;

/** Warms up the variants, then measures them in short, interleaved iterations. */
final class BenchmarkRunner {

  private static final Duration MAX_WARM_UP = Duration.ofSeconds(Long.getLong("warmup", 45));
  private static final Duration WARM_UP_ITERATION = Duration.ofMillis(300);
  private static final long MAX_IDLE_COMPILATION_MILLIS = 150;
  private static final Duration QUICK_ITERATION = Duration.ofMillis(50);
  private static final Duration PROFILE_DURATION = Duration.ofSeconds(5);

  /** The result of each iteration of one variant. */
  record Score(List<Iteration.Result> iterations) {

    Series perSecond() {
      return toSeries(Iteration.Result::perSecond);
    }

    Series meanMicros() {
      return toSeries(iteration -> 1e6 / iteration.perSecond());
    }

    Series medianMicros() {
      return toSeries(Iteration.Result::medianMicros);
    }

    Series p99Micros() {
      return toSeries(Iteration.Result::p99Micros);
    }

    private Series toSeries(ToDoubleFunction<Iteration.Result> value) {
      return new Series(iterations.stream().map(value::applyAsDouble).toList());
    }
  }

  private final int iterationCount;
  private final boolean quick;
  private final String profileEvent;

  BenchmarkRunner(int iterationCount, boolean quick, String profileEvent) {
    this.iterationCount = quick ? 1 : iterationCount;
    this.quick = quick;
    this.profileEvent = profileEvent;
  }

  int getIterationCount() {
    return iterationCount;
  }

  /** Returns a runner with three times the iterations, to resolve a small difference. */
  BenchmarkRunner withTripleIterations() {
    return new BenchmarkRunner(3 * iterationCount, quick, profileEvent);
  }

  /** Returns {@code amount}, or 1% of it in a quick run. */
  int scaleCount(int amount) {
    return quick ? Math.max(1, amount / 100) : amount;
  }

  /** Warms up, then measures. The first variant must be this library's. */
  List<Score> run(Load load, BenchmarkVariant... variants) throws Exception {
    warmUp(load, variants);
    return measure(load, variants);
  }

  List<Score> measure(Load load, BenchmarkVariant... variants) throws Exception {
    List<Score> scores = Stream.of(variants).map(_ -> new Score(new ArrayList<>())).toList();
    for (int iteration = 0; iteration < iterationCount; iteration++) {
      for (int offset = 0; offset < variants.length; offset++) {
        // Rotate the first variant of each iteration to reduce order effects.
        int index = (iteration + offset) % variants.length;
        Duration duration = quick ? QUICK_ITERATION : load.iteration();
        scores.get(index).iterations().add(Iteration.run(variants[index], load, duration));
      }
    }
    if (!profileEvent.isEmpty()) {
      Profile.print(
          profileEvent,
          () -> Iteration.run(variants[0], load, quick ? load.iteration() : PROFILE_DURATION));
    }
    return scores;
  }

  /** Runs the variants until JIT compilation is nearly idle in two consecutive iterations. */
  void warmUp(Load load, BenchmarkVariant... variants)
      throws RunnerException, InterruptedException {
    long deadlineNanos = System.nanoTime() + MAX_WARM_UP.toNanos();
    for (int idleCount = 0; !quick && idleCount < 2 && System.nanoTime() - deadlineNanos < 0; ) {
      long before = getCompilationMillis();
      for (BenchmarkVariant variant : variants) {
        Iteration.run(variant, load, WARM_UP_ITERATION);
      }
      awaitCompiler(deadlineNanos);
      idleCount = getCompilationMillis() - before < MAX_IDLE_COMPILATION_MILLIS ? idleCount + 1 : 0;
    }
  }

  /** Waits for the JIT compiler, which gets little CPU time while many threads are runnable. */
  private static void awaitCompiler(long deadlineNanos) throws InterruptedException {
    Duration cpuUsage;
    do {
      Duration before = getCpuTime();
      Thread.sleep(50);
      cpuUsage = getCpuTime().minus(before);
    } while (cpuUsage.toMillis() > 20 && System.nanoTime() - deadlineNanos < 0);
  }

  private static long getCompilationMillis() {
    return ManagementFactory.getCompilationMXBean().getTotalCompilationTime();
  }

  private static Duration getCpuTime() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow();
  }
}
