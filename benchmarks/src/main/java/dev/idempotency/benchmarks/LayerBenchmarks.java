package dev.idempotency.benchmarks;

import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.observation.DefaultMeterObservationHandler;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.micrometer.observation.ObservationRegistry;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.springframework.context.annotation.Bean;

/** The effect of caches and metrics, compared with the library's stores without them. */
final class LayerBenchmarks {

  private static final Load CONCURRENT_LOAD = Load.of(64);

  private final BenchmarkEnvironment environment;
  private final BenchmarkRunner runner;

  LayerBenchmarks(BenchmarkEnvironment environment, BenchmarkRunner runner) {
    this.environment = environment;
    this.runner = runner;
  }

  static class Metrics {

    @Bean
    MeterRegistry meters() {
      return new SimpleMeterRegistry();
    }

    /** The same configuration as Spring Boot Actuator's. */
    @Bean
    ObservationRegistry observations(MeterRegistry meters) {
      ObservationRegistry registry = ObservationRegistry.create();
      registry
          .observationConfig()
          .observationHandler(DefaultMeterObservationHandler.builder(meters).build());
      return registry;
    }
  }

  List<BenchmarkCase> getBenchmarks() {
    return environment.getKind().isDatabase()
        ? List.of(new BenchmarkCase("layered", this::measureLayered))
        : List.of(
            new BenchmarkCase("local-cache", this::measureLocalCache),
            new BenchmarkCase("metrics", this::measureMetrics));
  }

  private List<ReportLine> measureLayered() throws Exception {
    try (Server redis = Server.start(ServerKind.REDIS);
        Application layered =
            new Application("layered", merge(createJdbcProperties(), getRedisProperties(redis)));
        Application table = new Application("jdbc", createJdbcProperties());
        Application plain = new Application("redis", getRedisProperties(redis))) {
      return List.of(
          compare(
              "first calls, against the table",
              Target.atLeast(0.7),
              createFirstCallVariant(layered),
              createFirstCallVariant(table)),
          compare(
              "replays, against Redis",
              Target.atLeast(0.8),
              createReplayVariant(layered),
              createReplayVariant(plain)));
    }
  }

  private List<ReportLine> measureLocalCache() throws Exception {
    Map<String, Object> redis = getRedisProperties(environment.getServer());
    try (Application cached =
        new Application("redis", merge(redis, Map.of("idempotency.local-cache.enabled", true)))) {
      return List.of(
          compare(
              "replays, against Redis",
              Target.atLeast(10),
              createReplayVariant(cached),
              createReplayVariant(environment.getPrimaryApplication())));
    }
  }

  private List<ReportLine> measureMetrics() throws Exception {
    try (Application observed =
            new Application("redis", getRedisProperties(environment.getServer()), Metrics.class);
        Application plain = new Application("redis", getRedisProperties(environment.getServer()))) {
      return List.of(
          compare(
              runner.withTripleIterations().withTripleIterations(),
              "first calls, against no metrics",
              Target.atLeast(0.95),
              createFirstCallVariant(observed),
              createFirstCallVariant(plain)));
    }
  }

  private ReportLine compare(
      String measure, Target target, BenchmarkVariant library, BenchmarkVariant other)
      throws Exception {
    return compare(runner.withTripleIterations(), measure, target, library, other);
  }

  private static ReportLine compare(
      BenchmarkRunner runner,
      String measure,
      Target target,
      BenchmarkVariant library,
      BenchmarkVariant other)
      throws Exception {
    List<BenchmarkRunner.Score> scores = runner.run(CONCURRENT_LOAD, library, other);
    return LeasedBenchmarks.reportThroughput(measure, scores.get(0), scores.get(1), target);
  }

  private static BenchmarkVariant createFirstCallVariant(Application app) {
    return () -> app.getOrders().place(Order.createUnique());
  }

  private static BenchmarkVariant createReplayVariant(Application app) {
    return LeasedBenchmarks.createReplayVariant(
        Stream.generate(Order::createUnique).limit(1_000).toList(), app.getOrders()::place);
  }

  private Map<String, Object> createJdbcProperties() {
    return JdbcApplication.properties(environment.getServer().createDatabase());
  }

  private static Map<String, Object> getRedisProperties(Server redis) {
    return Map.of("spring.data.redis.host", redis.host(), "spring.data.redis.port", redis.port());
  }

  private static Map<String, Object> merge(
      Map<String, Object> base, Map<String, Object> overrides) {
    Map<String, Object> all = new HashMap<>(base);
    all.putAll(overrides);
    return all;
  }
}
