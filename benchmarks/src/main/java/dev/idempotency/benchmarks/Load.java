package dev.idempotency.benchmarks;

import java.time.Duration;

/** A closed-loop load: each thread makes its next call when the previous one has returned. */
record Load(int threads, Duration iteration, Counting counting) {

  /** Each is a method of {@link Iteration}. */
  enum Counting {
    TIMED,
    UNTIMED,
    DRAINED
  }

  static Load of(int threads) {
    // An iteration must be much longer than one call, whose latency grows with the thread count.
    return new Load(threads, Duration.ofMillis(200L + Math.min(threads, 500)), Counting.TIMED);
  }

  Load untimed() {
    return new Load(threads, iteration, Counting.UNTIMED);
  }
}
