package dev.idempotency.benchmarks;

/** One of the implementations that a benchmark compares. */
interface BenchmarkVariant {

  /** Makes one call. */
  Object call();

  /** Runs before each iteration, outside the measured time. */
  default void prepare() {}
}
