package dev.idempotency.torture;

import dev.idempotency.test.servers.FaultProxy;
import dev.idempotency.test.servers.Server;
import dev.idempotency.torture.InjectedFault.Kind;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import java.util.stream.Stream;

/**
 * Injects faults in a seeded random order. Intervals are measured in completed requests, not in
 * time, so the sequence does not depend on the machine's speed. Faults on different targets
 * overlap.
 */
final class FaultInjector {

  private static final List<Kind> WEIGHTED_KINDS =
      Stream.of(Kind.values())
          .flatMap(kind -> Collections.nCopies(getWeight(kind), kind).stream())
          .toList();

  /** A disconnect affects an arbitrary statement, so several are needed to affect a commit. */
  private static final int DISCONNECT_COUNT = 8;

  private final ServerGroup servers;
  private final List<Worker> workers;
  private final Random random;
  private final List<Kind> remainingKinds = new ArrayList<>();
  private final List<InjectedFault> faults = new CopyOnWriteArrayList<>();
  private final Map<Integer, CompletableFuture<?>> activeFaults = new HashMap<>();

  FaultInjector(ServerGroup servers, List<Worker> workers, Random seed) {
    this.servers = servers;
    this.workers = workers;
    this.random = new Random(seed.nextLong());
    // The first cycle has each kind once, so that a short run covers all kinds.
    Collections.addAll(remainingKinds, Kind.values());
    Collections.shuffle(remainingKinds, random);
  }

  /**
   * Injects at least {@code minFaults} faults, and continues until {@code isComplete} is true.
   * Returns when all targets have recovered.
   *
   * @param meanInterval the mean number of completed requests between two faults
   */
  List<InjectedFault> run(
      LongSupplier completedCount, int meanInterval, int minFaults, BooleanSupplier isComplete) {
    for (int faultCount = 0; faultCount < minFaults || !isComplete.getAsBoolean(); faultCount++) {
      long triggerCount = completedCount.getAsLong() + random.nextInt(1, 2 * meanInterval);
      Timeouts.waitUntil(
          "the client completes more requests", () -> completedCount.getAsLong() >= triggerCount);
      injectNextFault();
    }
    activeFaults.values().forEach(CompletableFuture::join);
    return faults;
  }

  /** Faults with a long recovery time have a lower weight. */
  private static int getWeight(Kind kind) {
    return switch (kind) {
      case SERVER_RESTART, SERVER_CRASH -> 1;
      case KILL, PARTITION -> 2;
      case PAUSE -> 4;
      case DISCONNECT_BEFORE_REQUEST, DISCONNECT_BEFORE_REPLY -> 5;
    };
  }

  private void injectNextFault() {
    if (remainingKinds.isEmpty()) {
      remainingKinds.addAll(WEIGHTED_KINDS);
      Collections.shuffle(remainingKinds, random);
    }
    Kind kind = remainingKinds.remove(0);
    Worker worker = workers.get(random.nextInt(workers.size()));
    Server server = servers.stores.get(random.nextInt(servers.stores.size()));
    Duration faultDuration = Timeouts.LEASE.plusMillis(random.nextInt(500, 2000));
    WorkerClock clock = WorkerClock.random(random);
    int target = kind.targetsServer() ? InjectedFault.ALL_WORKERS : worker.number;

    activeFaults.getOrDefault(target, CompletableFuture.completedFuture(null)).join();
    Runnable fault =
        () -> {
          Server targetServer = servers.selectFaultTarget(server);
          long startNanos = System.nanoTime();
          injectFault(kind, worker, targetServer, faultDuration);
          faults.add(new InjectedFault(kind, target, startNanos, System.nanoTime()));
          if (kind == Kind.KILL) {
            worker.start(clock);
          }
        };
    activeFaults.put(target, CompletableFuture.runAsync(fault, Worker.NEW_THREAD_EXECUTOR));
  }

  private void injectFault(Kind kind, Worker worker, Server server, Duration faultDuration) {
    FaultProxy proxy = worker.getProxy(server);
    switch (kind) {
      case KILL -> worker.kill();
      case PAUSE -> worker.pause(faultDuration);
      case DISCONNECT_BEFORE_REQUEST ->
          disconnectRepeatedly(proxy, proxy::disconnectBeforeNextRequest);
      case DISCONNECT_BEFORE_REPLY -> disconnectRepeatedly(proxy, proxy::dropNextReply);
      case PARTITION -> {
        proxy.bufferTraffic();
        Timeouts.sleep(faultDuration);
        proxy.resumeTraffic();
      }
      case SERVER_RESTART -> servers.restart(server);
      case SERVER_CRASH -> {
        server.kill();
        servers.restart(server);
      }
    }
  }

  private static void disconnectRepeatedly(FaultProxy proxy, Runnable scheduleDisconnect) {
    for (int i = 0; i < DISCONNECT_COUNT; i++) {
      // Wait for 10 round trips, or the disconnects would affect only reconnection attempts.
      long minRoundTrips = proxy.getRoundTripCount() + 10;
      Timeouts.waitUntil(
          "the worker makes 10 round trips", () -> proxy.getRoundTripCount() >= minRoundTrips);
      scheduleDisconnect.run();
      Timeouts.waitUntil("the proxy closes a connection", () -> !proxy.isFaultPending());
    }
  }
}
