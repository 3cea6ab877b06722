package dev.idempotency.spring.health;

import dev.idempotency.Operator;
import dev.idempotency.engine.Engine;
import dev.idempotency.internal.store.StoreClient;
import dev.idempotency.spi.IdempotencyStore;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.TransactionalStore;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;

/** Checks each store that an operation uses, by reading one absent record. */
final class StoreHealthCheck {

  /** The components are the arguments of Spring Boot's {@code Health.Builder}. */
  record HealthReport(String status, Map<String, Map<String, String>> details) {}

  private static final Logger log = LoggerFactory.getLogger(StoreHealthCheck.class);
  private static final RecordId PROBE_ID = new RecordId("idempotency.health", "", "probe");
  private static final String STATUS = "status";
  private static final String UP = "UP";
  private static final String DOWN = "DOWN";
  private static final String UNKNOWN = "UNKNOWN";

  private final Engine engine;
  private final ConfigurableListableBeanFactory beanFactory;

  /** The latest read of each store. A store that does not respond occupies only one thread. */
  private final Map<IdempotencyStore, CompletableFuture<Map<String, String>>> probes =
      new ConcurrentHashMap<>();

  StoreHealthCheck(Engine engine, ConfigurableListableBeanFactory beanFactory) {
    this.engine = engine;
    this.beanFactory = beanFactory;
  }

  /** Reads all stores concurrently, and returns within the store timeout. */
  HealthReport checkStores() {
    Map<String, CompletableFuture<Map<String, String>>> results = new HashMap<>();
    for (Operator.OperationView operation : engine.operator().operations()) {
      StoreClient client = engine.getRegistry().getStoreClient(operation.name());
      results.computeIfAbsent(
          getStoreName(client.getStore()), _ -> startProbe(client.getStore(), client.getTimeout()));
    }
    Map<String, Map<String, String>> details = new TreeMap<>();
    results.forEach((name, result) -> details.put(name, result.join()));
    List<String> statuses = details.values().stream().map(store -> store.get(STATUS)).toList();
    return new HealthReport(
        Stream.of(DOWN, UP).filter(statuses::contains).findFirst().orElse(UNKNOWN), details);
  }

  private CompletableFuture<Map<String, String>> startProbe(
      IdempotencyStore store, Duration timeout) {
    return probes
        .compute(
            store,
            (_, previous) ->
                previous != null && !previous.isDone()
                    ? previous
                    : CompletableFuture.supplyAsync(
                        () -> probeStore(store),
                        Thread.ofVirtual().name("idempotency-health")::start))
        .copy()
        .completeOnTimeout(
            Map.of(STATUS, DOWN, "error", "No response within %d ms".formatted(timeout.toMillis())),
            timeout.toNanos(),
            TimeUnit.NANOSECONDS);
  }

  private Map<String, String> probeStore(IdempotencyStore store) {
    if (store
        .asTransactional()
        .flatMap(TransactionalStore::getLeaseUnsupportedReason)
        .isPresent()) {
      return Map.of(STATUS, UNKNOWN, "reason", "Used only in the application's transactions");
    }
    try {
      var _ = store.find(List.of(PROBE_ID));
      return Map.of(STATUS, UP);
    } catch (RuntimeException e) {
      // The message may contain a host name or SQL, so only the log has it.
      log.warn("The health check of the store '{}' failed", getStoreName(store), e);
      return Map.of(STATUS, DOWN, "error", e.getClass().getName());
    }
  }

  /** Returns the name by which {@code idempotency.store} selects {@code store}. */
  private String getStoreName(IdempotencyStore store) {
    return Stream.of(beanFactory.getBeanNamesForType(IdempotencyStore.class, false, false))
        .filter(name -> store.equals(beanFactory.getSingleton(name)))
        .map(name -> name.replaceFirst("^(jdbc|r2dbc|redis|mongodb|memory)IdempotencyStore$", "$1"))
        .findFirst()
        .orElseGet(() -> store.getClass().getName());
  }
}
