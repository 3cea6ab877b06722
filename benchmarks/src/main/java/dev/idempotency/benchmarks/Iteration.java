package dev.idempotency.benchmarks;

import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAccumulator;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import org.HdrHistogram.AtomicHistogram;
import org.HdrHistogram.Histogram;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.infra.Control;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.Options;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/**
 * One JMH iteration of one variant. It runs in this JVM, not in a fork, so that the variants can be
 * interleaved on one warmed-up application.
 */
public class Iteration {

  /** The latencies are 0 if the calls were not timed. */
  record Result(double perSecond, double medianMicros, double p99Micros) {}

  private static final Histogram LATENCY = new AtomicHistogram(TimeUnit.MINUTES.toNanos(10), 3);
  private static final LongAdder COMPLETED_CALLS = new LongAdder();
  private static final LongAccumulator FIRST_START = new LongAccumulator(Math::min, Long.MAX_VALUE);
  private static final LongAccumulator LAST_END = new LongAccumulator(Math::max, Long.MIN_VALUE);
  private static volatile BenchmarkVariant variant = Object::new;

  /**
   * Counts the calls of all threads in one interval. JMH sums per-thread rates over separate
   * intervals, which overestimates the rate when an unfair pool starves some threads.
   */
  @Benchmark
  public Object timed(Control control) {
    if (control.stopMeasurement) {
      return parkBriefly();
    }
    long start = System.nanoTime();
    if (control.startMeasurement) {
      FIRST_START.accumulate(start);
    }
    Object result = variant.call();
    if (control.startMeasurement) {
      long end = System.nanoTime();
      LATENCY.recordValue(end - start);
      if (!control.stopMeasurement) {
        COMPLETED_CALLS.increment();
        LAST_END.accumulate(end);
      }
    }
    return result;
  }

  /**
   * For long calls, where those in progress at the end of an iteration are a large share of its
   * work. All of them are completed and counted.
   */
  @Benchmark
  public Object drained(Control control) {
    if (control.stopMeasurement) {
      return parkBriefly();
    }
    FIRST_START.accumulate(System.nanoTime());
    Object result = variant.call();
    COMPLETED_CALLS.increment();
    LAST_END.accumulate(System.nanoTime());
    return result;
  }

  /** Yields the CPU to the calls that are still in progress. */
  private Object parkBriefly() {
    LockSupport.parkNanos(10_000_000);
    return this;
  }

  /** For calls so short that reading the clock would distort the result. */
  @Benchmark
  public Object untimed() {
    return variant.call();
  }

  static boolean usesVirtualThreads() {
    return "VIRTUAL".equals(System.getProperty("jmh.executor"));
  }

  static Result run(BenchmarkVariant nextVariant, Load load, Duration duration)
      throws RunnerException {
    nextVariant.prepare();
    variant = nextVariant;
    LATENCY.reset();
    COMPLETED_CALLS.reset();
    FIRST_START.reset();
    LAST_END.reset();
    Options options =
        new OptionsBuilder()
            .include("Iteration." + load.counting().name().toLowerCase(Locale.ROOT))
            .forks(0)
            .threads(load.threads())
            .warmupIterations(0)
            .measurementIterations(1)
            .measurementTime(TimeValue.milliseconds(duration.toMillis()))
            .timeUnit(TimeUnit.SECONDS)
            .shouldFailOnError(true)
            .verbosity(VerboseMode.SILENT)
            .build();
    double jmhRate = new Runner(options).runSingle().getPrimaryResult().getScore();
    return new Result(
        load.counting() == Load.Counting.UNTIMED
            ? jmhRate
            : COMPLETED_CALLS.sum() * 1e9 / (LAST_END.get() - FIRST_START.get()),
        LATENCY.getValueAtPercentile(50) / 1e3,
        LATENCY.getValueAtPercentile(99) / 1e3);
  }
}
