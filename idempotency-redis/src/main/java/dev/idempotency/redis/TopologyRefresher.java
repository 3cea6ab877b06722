package dev.idempotency.redis;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;

/** Runs a cluster client's blocking topology refresh in the background, at a limited rate. */
final class TopologyRefresher {

  private static final System.Logger LOGGER = System.getLogger(TopologyRefresher.class.getName());
  private static final Duration MIN_INTERVAL = Duration.ofMillis(500);

  private final Runnable refreshTask;
  private final AtomicBoolean running = new AtomicBoolean();

  TopologyRefresher(Runnable refreshTask) {
    this.refreshTask = refreshTask;
  }

  void requestRefresh() {
    if (running.compareAndSet(false, true)) {
      BlockingClientExecutor.execute(this::refreshTopology);
    }
  }

  private void refreshTopology() {
    try {
      refreshTask.run();
    } catch (RuntimeException e) {
      // The calls that requested the refresh report the outage.
      LOGGER.log(System.Logger.Level.DEBUG, "Redis Cluster topology refresh failed", e);
    } finally {
      LockSupport.parkNanos(MIN_INTERVAL.toNanos());
      running.set(false);
    }
  }
}
