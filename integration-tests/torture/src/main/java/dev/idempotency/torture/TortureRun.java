package dev.idempotency.torture;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import org.slf4j.LoggerFactory;

/**
 * One torture run. It ends when it has reached {@code minDuration}, {@code minRequests} and {@code
 * minFaults}.
 *
 * @param store the store that the applications use: the variant's, or one from {@link FaultyStores}
 */
record TortureRun(
    StoreVariant variant,
    String store,
    long seed,
    Duration minDuration,
    int minRequests,
    int minFaults) {

  private interface Workload<R extends RunReport> {
    R run(List<Worker> workers, Random random) throws InterruptedException;
  }

  private static final int WORKER_COUNT = 3;

  /**
   * Takes the server, minutes, seed, requests, faults, faulty store and workload, from
   * scripts/torture.
   */
  public static void main(String[] arguments) {
    try {
      StoreVariant variant = StoreVariant.parse(arguments[0]);
      TortureRun torture =
          new TortureRun(
              variant,
              arguments[5].isEmpty() ? variant.store : arguments[5],
              Long.parseLong(arguments[2]),
              Duration.ofSeconds(Math.round(60 * Double.parseDouble(arguments[1]))),
              Integer.parseInt(arguments[3]),
              Integer.parseInt(arguments[4]));
      System.out.printf(
          "%n%s on %s, store %s, seed %d%n", arguments[6], variant, torture.store, torture.seed);
      Path outputDirectory = torture.createOutputDirectory();
      System.out.println("logs and details: " + outputDirectory);
      long startNanos = System.nanoTime();
      RunReport report =
          arguments[6].equals("payments")
              ? torture.runPayments(outputDirectory)
              : torture.runTransfers(outputDirectory);
      System.out.printf(
          "%s%nduration: %d s%n",
          report.formatSummary(), Duration.ofNanos(System.nanoTime() - startNanos).toSeconds());
      System.exit(report.hasViolations() ? 1 : 0);
    } catch (IOException | InterruptedException | RuntimeException e) {
      LoggerFactory.getLogger(TortureRun.class).error("The run was aborted", e);
      System.exit(2);
    }
  }

  TortureReport runTransfers(Path outputDirectory) throws IOException, InterruptedException {
    try (ServerGroup servers = new ServerGroup(variant)) {
      return runOnWorkers(
          servers,
          outputDirectory,
          (workers, random) -> {
            TransferClient client = new TransferClient(workers, getGuarantees(), random);
            var injection =
                startFaultInjection(servers, workers, random, client::getCompletedCount);
            List<CallRecord> history = client.run(injection::isDone);
            List<InjectedFault> faults = injection.join();
            List<InjectedFault> stalls =
                workers.stream().flatMap(worker -> worker.stalls.stream()).toList();
            return new TortureReport(history, servers.ledger.read(), faults, stalls);
          });
    }
  }

  PaymentReport runPayments(Path outputDirectory) throws IOException, InterruptedException {
    if (!variant.usesTable() || variant.isReactive()) {
      throw new IllegalArgumentException(
          "WORKLOAD=payments has transactional steps on JDBC, which %s does not support. Use mysql, mariadb, postgresql or layered in SERVERS."
              .formatted(variant));
    }
    try (ServerGroup servers = new ServerGroup(variant);
        PaymentProvider provider = new PaymentProvider(servers.database)) {
      PaymentTable payments = PaymentTable.createIn(provider.getDatabase());
      return runOnWorkers(
          servers,
          outputDirectory,
          (workers, random) -> {
            PaymentClient client = new PaymentClient(workers, random);
            var injection =
                startFaultInjection(servers, workers, random, client::getCompletedCount);
            List<PaymentClient.Call> history = client.run(injection::isDone);
            List<InjectedFault> faults = injection.join();
            provider.reconnect();
            return new PaymentReport(history, payments.read(), provider.readCharges(), faults);
          },
          "--spring.main.web-application-type=servlet",
          "--server.address=127.0.0.1",
          "--server.port=0",
          "--idempotency.http.shared=true",
          "--idempotency.http.max-wait=100ms",
          "--torture.provider-url=" + provider.getUrl());
    }
  }

  private <R extends RunReport> R runOnWorkers(
      ServerGroup servers, Path outputDirectory, Workload<R> workload, String... workerArguments)
      throws IOException, InterruptedException {
    List<Worker> workers =
        IntStream.range(0, WORKER_COUNT)
            .mapToObj(i -> new Worker(i, servers, store, outputDirectory, workerArguments))
            .toList();
    try {
      Random random = new Random(seed);
      Map<Worker, WorkerClock> clocks = new HashMap<>();
      workers.forEach(worker -> clocks.put(worker, WorkerClock.random(random)));
      Worker.start(clocks);
      R report = workload.run(workers, random);
      Files.write(outputDirectory.resolve("details.txt"), report.formatDetails());
      return report;
    } finally {
      workers.forEach(Worker::close);
    }
  }

  /** The result completes when the run has reached its minimums, and all targets have recovered. */
  private CompletableFuture<List<InjectedFault>> startFaultInjection(
      ServerGroup servers, List<Worker> workers, Random random, LongSupplier completedCount) {
    FaultInjector faultInjector = new FaultInjector(servers, workers, random);
    long start = System.nanoTime();
    return CompletableFuture.supplyAsync(
        () ->
            faultInjector.run(
                completedCount,
                getFaultInterval(),
                minFaults,
                () ->
                    completedCount.getAsLong() >= minRequests
                        && System.nanoTime() - start >= minDuration.toNanos()),
        Worker.NEW_THREAD_EXECUTOR);
  }

  /** Omits TRANSACTIONAL for the store without an owner check, which has no transaction support. */
  private List<Guarantee> getGuarantees() {
    return variant.isTransactional() && !store.equals(FaultyStores.NO_OWNER_CHECK)
        ? List.of(
            Guarantee.TRANSACTIONAL,
            Guarantee.TRANSACTIONAL,
            Guarantee.HOLD,
            Guarantee.RETRY,
            Guarantee.RETRY_IN_TRANSACTION)
        : List.of(Guarantee.HOLD, Guarantee.RETRY, Guarantee.RETRY_IN_TRANSACTION);
  }

  /** Returns the mean number of completed requests between two faults. */
  private int getFaultInterval() {
    return Math.clamp(minRequests / Math.max(1, minFaults), 100, 900);
  }

  /** Creates a directory with a unique name, so that concurrent runs do not share one. */
  Path createOutputDirectory() throws IOException {
    Path parent = Files.createDirectories(Path.of("target", "torture").toAbsolutePath());
    return Files.createTempDirectory(parent, "%s-%s-%d-".formatted(variant, store, seed));
  }
}
