package dev.idempotency.spring.observe;

import dev.idempotency.engine.Engine;
import dev.idempotency.jdbc.JdbcStore;
import dev.idempotency.r2dbc.R2dbcStore;
import dev.idempotency.spi.IdempotencyStore;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/**
 * Registers the gauges that query the store. Each is computed on demand, at most once in five
 * minutes.
 */
final class StoreMeterBinder {

  private static final int MAX_COUNTED_RECORDS = 10_000;
  private static final long REFRESH_INTERVAL_NANOS = TimeUnit.MINUTES.toNanos(5);

  private StoreMeterBinder() {}

  static void register(MeterRegistry meters, Engine engine) {
    registerGauge(
        meters,
        "idempotency.records.held",
        () -> engine.operator().held(MAX_COUNTED_RECORDS).size());
    registerGauge(
        meters,
        "idempotency.records.stopped",
        () -> engine.operator().stopped(MAX_COUNTED_RECORDS).size());
    registerGauge(
        meters,
        "idempotency.purge.backlog",
        () ->
            engine.getRegistry().getStores().stream()
                .mapToLong(StoreMeterBinder::countExpired)
                .sum());
  }

  private static long countExpired(IdempotencyStore store) {
    return switch (store) {
      case JdbcStore jdbcStore -> jdbcStore.countExpired();
      case R2dbcStore r2dbcStore -> r2dbcStore.countExpired();
      default -> 0;
    };
  }

  private static void registerGauge(MeterRegistry meters, String name, LongSupplier countQuery) {
    Gauge.builder(name, new CachedCount(countQuery), CachedCount::getValue)
        .strongReference(true)
        .register(meters);
  }

  private static final class CachedCount {

    private final LongSupplier countQuery;
    private long refreshedAtNanos = System.nanoTime() - REFRESH_INTERVAL_NANOS;
    private double value;

    CachedCount(LongSupplier countQuery) {
      this.countQuery = countQuery;
    }

    synchronized double getValue() {
      if (System.nanoTime() - refreshedAtNanos >= REFRESH_INTERVAL_NANOS) {
        refreshedAtNanos = System.nanoTime();
        value = Double.NaN; // Remains NaN if the query throws.
        value = (double) countQuery.getAsLong();
      }
      return value;
    }
  }
}
