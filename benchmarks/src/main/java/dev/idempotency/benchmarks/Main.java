package dev.idempotency.benchmarks;

import dev.idempotency.test.servers.ServerKind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.util.PatternMatchUtils;

/** Runs the selected benchmarks on one server, and appends their lines to the output file. */
public final class Main {

  private static final Logger LOG = LoggerFactory.getLogger(Main.class);

  private final Path outputFile;
  private final String server;
  private final String[] namePatterns;
  private boolean failed;

  private Main(Path outputFile, String server, String[] namePatterns) {
    this.outputFile = outputFile;
    this.server = server;
    this.namePatterns = namePatterns;
  }

  /** Arguments: output file, server, name patterns, iteration count, quick flag, profile event. */
  public static void main(String[] args) throws IOException {
    Main main = new Main(Path.of(args[0]), args[1], args[2].split(",", -1));
    main.run(
        new BenchmarkRunner(Integer.parseInt(args[3]), Boolean.parseBoolean(args[4]), args[5]));
    System.exit(main.failed ? 1 : 0);
  }

  private void run(BenchmarkRunner runner) throws IOException {
    if (server.equals("memory")) {
      try (MemoryBenchmarks memory = new MemoryBenchmarks(runner)) {
        run(memory.getBenchmarks(), () -> {});
      }
      run(new StartupBenchmarks(runner).getBenchmarks(), () -> {});
      return;
    }
    if (DriverBenchmarks.supports(server)) {
      try (DriverBenchmarks benchmarks = new DriverBenchmarks(server, runner)) {
        run(benchmarks.getBenchmarks(), benchmarks::reset);
      }
      return;
    }
    try (BenchmarkEnvironment environment =
        new BenchmarkEnvironment(ServerKind.valueOf(server.toUpperCase(Locale.ROOT)))) {
      run(getBenchmarks(environment, runner), environment::reset);
    }
  }

  private static List<BenchmarkCase> getBenchmarks(
      BenchmarkEnvironment environment, BenchmarkRunner runner) {
    LeasedBenchmarks leased = new LeasedBenchmarks(environment, runner);
    if (Iteration.usesVirtualThreads()) {
      return leased.getVirtualThreadBenchmarks();
    }
    List<BenchmarkCase> benchmarks = new ArrayList<>(leased.getBenchmarks());
    if (environment.getKind().isDatabase()) {
      benchmarks.addAll(new TransactionalBenchmarks(environment, runner).getBenchmarks());
    } else {
      benchmarks.addAll(new HttpBenchmarks(environment, runner).getBenchmarks());
    }
    benchmarks.addAll(new DuplicateBenchmarks(environment, runner).getBenchmarks());
    benchmarks.addAll(new LayerBenchmarks(environment, runner).getBenchmarks());
    benchmarks.addAll(new BatchBenchmarks(environment, runner).getBenchmarks());
    benchmarks.addAll(new SizeBenchmarks(environment, runner).getBenchmarks());
    benchmarks.addAll(new StepBenchmarks(environment, runner).getBenchmarks());
    benchmarks.addAll(new KafkaBenchmarks(environment, runner).getBenchmarks());
    if (environment.getKind().isDatabase()) {
      benchmarks.addAll(new PrimaryKeyBenchmarks(environment, runner).getBenchmarks());
    }
    return benchmarks;
  }

  private void run(List<BenchmarkCase> benchmarks, Runnable reset) throws IOException {
    for (BenchmarkCase benchmark : benchmarks) {
      if (PatternMatchUtils.simpleMatch(namePatterns, benchmark.name())) {
        long start = System.nanoTime();
        List<String> lines =
            measure(benchmark, reset).stream()
                .map(cells -> "| %s | %s | %s |".formatted(server, benchmark.name(), cells))
                .toList();
        Files.write(outputFile, lines, StandardOpenOption.APPEND);
        lines.forEach(System.out::println);
        System.out.printf("  (%d s)%n", Duration.ofNanos(System.nanoTime() - start).toSeconds());
      }
    }
  }

  private List<String> measure(BenchmarkCase benchmark, Runnable reset) {
    try {
      reset.run();
      return benchmark.measure().call().stream().map(ReportLine::cells).toList();
    } catch (Exception e) {
      LOG.error("Benchmark {} failed on {}", benchmark.name(), server, e);
      failed = true;
      return List.of("| | | | | | **failed**");
    }
  }
}
