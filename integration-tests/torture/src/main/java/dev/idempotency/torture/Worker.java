package dev.idempotency.torture;

import static java.util.Objects.requireNonNull;

import dev.idempotency.test.servers.FaultProxy;
import dev.idempotency.test.servers.Server;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** One instance of the application, with a dedicated proxy for each store server. */
final class Worker implements AutoCloseable {

  static final Executor NEW_THREAD_EXECUTOR = task -> new Thread(task).start();

  /** Start-up fails while a server is down, so it is retried. */
  private static final int MAX_START_ATTEMPTS = 20;

  final int number;

  /** The JVM's pauses of at least half a lease, whether injected or not. */
  final List<InjectedFault> stalls = new CopyOnWriteArrayList<>();

  private final ServerGroup servers;
  private final Path logFile;
  private final List<String> arguments = new ArrayList<>();
  private final Map<Server, FaultProxy> proxies = new HashMap<>();
  private volatile @Nullable WorkerProcess jvm;

  Worker(
      int number,
      ServerGroup servers,
      String store,
      Path outputDirectory,
      String... workloadArguments) {
    this.number = number;
    this.servers = servers;
    this.logFile = outputDirectory.resolve("worker-" + number + ".log");
    if (servers.variant == StoreVariant.MONGODB) {
      servers.stores.forEach(
          server -> proxies.put(server, FaultProxy.startOnSamePort(server, 2 + number)));
      arguments.add(
          "--"
              + MongoWorkerConfiguration.PROXY_HOST
              + "="
              + getProxy(servers.stores.getFirst()).host());
    } else {
      servers.stores.forEach(server -> proxies.put(server, FaultProxy.start(server)));
    }
    arguments.addAll(
        servers.getApplicationArguments(
            server -> servers.stores.contains(server) ? getProxy(server).port() : server.port()));
    Collections.addAll(
        arguments,
        "--torture.store=" + servers.variant.store,
        "--idempotency.store=" + store,
        "--idempotency.lease=" + Timeouts.LEASE,
        "--idempotency.store-timeout=2s",
        "--idempotency.max-wait=100ms",
        "--spring.datasource.hikari.connection-timeout=2000");
    Collections.addAll(arguments, workloadArguments);
  }

  /** Starts the workers concurrently. */
  static void start(Map<Worker, WorkerClock> clocks) {
    CompletableFuture.allOf(
            clocks.entrySet().stream()
                .map(e ->
                    CompletableFuture.runAsync(
                        () -> e.getKey().start(e.getValue()), NEW_THREAD_EXECUTOR))
                .toArray(CompletableFuture<?>[]::new))
        .join();
  }

  void start(WorkerClock clock) {
    List<String> allArguments = new ArrayList<>(arguments);
    allArguments.add(
        "--spring.datasource.hikari.connection-init-sql="
            + clock.getTimeZoneSql(servers.variant.database));
    for (int i = 0; i < MAX_START_ATTEMPTS; i++) {
      WorkerProcess started =
          new WorkerProcess(WorkerLauncher.start(allArguments, clock, logFile), this::recordStall);
      jvm = started;
      Optional<Instant> time = started.awaitStart();
      if (time.isPresent()) {
        clock.verify(time.get());
        return;
      }
      Timeouts.sleep(Duration.ofSeconds(1));
    }
    throw new IllegalStateException(
        "Worker %d failed to start %d times. See %s"
            .formatted(number, MAX_START_ATTEMPTS, logFile));
  }

  boolean isRunning() {
    return getJvm().isRunning();
  }

  int getHttpPort() {
    return getJvm().getHttpPort();
  }

  boolean hasCapacity(int maxCalls) {
    return isRunning() && getJvm().getPendingCallCount() < maxCalls;
  }

  CompletableFuture<CallRecord> send(TransferCommand command) {
    long startNanos = System.nanoTime();
    return getJvm()
        .send(command)
        .thenApply(result ->
            new CallRecord(
                command.call(), command.transfer(), number, startNanos, System.nanoTime(), result));
  }

  FaultProxy getProxy(Server server) {
    return requireNonNull(proxies.get(server));
  }

  void pause(Duration duration) {
    getJvm().pause(duration);
  }

  void kill() {
    if (!getJvm().kill()) {
      throw new IllegalStateException(
          "Worker %d exited unexpectedly. See %s".formatted(number, logFile));
    }
  }

  @Override
  public void close() {
    if (jvm != null) {
      jvm.kill();
    }
    proxies.values().forEach(FaultProxy::close);
  }

  private void recordStall(long nanos) {
    long now = System.nanoTime();
    stalls.add(new InjectedFault(InjectedFault.Kind.PAUSE, number, now - nanos, now));
  }

  private WorkerProcess getJvm() {
    return requireNonNull(jvm);
  }
}
