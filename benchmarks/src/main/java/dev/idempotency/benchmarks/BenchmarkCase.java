package dev.idempotency.benchmarks;

import java.util.List;
import java.util.concurrent.Callable;

/** One benchmark, which {@code --row} selects by {@code name}. */
record BenchmarkCase(String name, Callable<List<ReportLine>> measure) {}
