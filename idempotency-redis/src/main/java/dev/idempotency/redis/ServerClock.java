package dev.idempotency.redis;

import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Estimates one server's {@code TIME} from script replies and the monotonic clock. The value of the
 * application's wall clock has no effect.
 */
final class ServerClock {

  static final long UNKNOWN = -1;

  /** The round-trip time of a sample is the error of {@link #getUpperBoundMillis}. */
  private static final long MAX_ROUND_TRIP_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

  /**
   * A lease that starts at an estimate is as valid as one that a script started when the sample was
   * taken. This age bounds the exposure to clock steps and undetectable pauses of the machine.
   */
  private static final long UPPER_BOUND_MAX_AGE_MILLIS = 1_000;

  /** Limits the drift between the two clocks to a few milliseconds. */
  private static final long LOWER_BOUND_MAX_AGE_MILLIS = 60_000;

  /** Covers the truncation of the server time and of the elapsed time to milliseconds. */
  private static final long ROUNDING_MILLIS = 2;

  private record Sample(long serverMillis, long localNanos, long wallClockMillis) {

    long extrapolate(long maxAgeMillis) {
      long elapsedMillis = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - localNanos);
      // The monotonic clock stops while the machine is suspended; the wall clock does not.
      long wallClockElapsedMillis = Math.abs(System.currentTimeMillis() - wallClockMillis);
      return Math.max(elapsedMillis, wallClockElapsedMillis) > maxAgeMillis
          ? UNKNOWN
          : serverMillis + elapsedMillis;
    }
  }

  private volatile @Nullable Sample upperBound;
  private volatile @Nullable Sample lowerBound;

  /** Records the server time in a reply that has just arrived for a request sent at the time. */
  void addSample(long serverMillis, long sentAtNanos) {
    long nowNanos = System.nanoTime();
    long wallClockMillis = System.currentTimeMillis();
    lowerBound = new Sample(serverMillis, nowNanos, wallClockMillis);
    if (nowNanos - sentAtNanos <= MAX_ROUND_TRIP_NANOS) {
      upperBound = new Sample(serverMillis + ROUNDING_MILLIS, sentAtNanos, wallClockMillis);
    }
  }

  /** Returns a time from 0 to 12 ms after the server's current time, or {@link #UNKNOWN}. */
  long getUpperBoundMillis() {
    Sample sample = upperBound;
    return sample == null ? UNKNOWN : sample.extrapolate(UPPER_BOUND_MAX_AGE_MILLIS);
  }

  /** Returns a time that is not after the server's current time, or {@link #UNKNOWN}. */
  long getLowerBoundMillis() {
    Sample sample = lowerBound;
    return sample == null ? UNKNOWN : sample.extrapolate(LOWER_BOUND_MAX_AGE_MILLIS);
  }
}
