package dev.idempotency.torture;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.awaitility.Awaitility;

/** The durations that the workers, the fault injector and the checker share. */
final class Timeouts {

  static final Duration LEASE = Duration.ofSeconds(2);

  /** The time without progress after which a run fails, even on a loaded machine. */
  static final Duration PROGRESS_TIMEOUT = Duration.ofMinutes(3);

  private Timeouts() {}

  static void sleep(Duration duration) {
    try {
      TimeUnit.NANOSECONDS.sleep(duration.toNanos());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException(e);
    }
  }

  static void waitUntil(String description, BooleanSupplier condition) {
    Awaitility.await(description)
        .pollInSameThread()
        .dontCatchUncaughtExceptions()
        .pollInterval(Duration.ofMillis(10))
        .atMost(PROGRESS_TIMEOUT)
        .until(condition::getAsBoolean);
  }
}
