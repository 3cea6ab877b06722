package dev.idempotency.jdbc;

import static dev.idempotency.jdbc.JdbcTestData.WON;
import static dev.idempotency.jdbc.JdbcTestData.createClaim;
import static dev.idempotency.jdbc.JdbcTestData.createUniqueIds;
import static dev.idempotency.jdbc.JdbcTestData.findRecord;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.jdbc.core.JdbcTemplate;

/** Prints the measurements in docs/jdbc.md. It runs only when it is named with {@code -Dtest}. */
class TableMeasurement {

  private static final int RECORD_COUNT = 200_000;
  private static final int BATCH_SIZE = 100;
  private static final Duration TTL = Duration.ofSeconds(20);

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL", "MYSQL", "MARIADB"})
  void measureRecordSizeAndPurgeRate(Vendor vendor) {
    try (JdbcFixture fixture = new JdbcFixture(vendor)) {
      JdbcStore store =
          fixture.createStore(
              fixture.createPool(), builder -> builder.purgeInterval(Duration.ZERO));
      long start = System.nanoTime();
      IntStream.range(1, RECORD_COUNT / BATCH_SIZE).forEach(_ -> writeBatch(store));
      RecordId last = writeBatch(store);
      long written = computeRateSince(start);
      long bytes = getTableSize(vendor, fixture.createJdbcTemplate());
      await().atMost(TTL.multipliedBy(2)).until(() -> findRecord(store, last).isEmpty());

      Duration cpu = getCpuTime();
      start = System.nanoTime();
      assertThat(store.purge()).isEqualTo(RECORD_COUNT);
      System.out.printf(
          "%s: %d bytes per record, %d written and %d purged per second, %d per CPU second%n",
          vendor,
          bytes / RECORD_COUNT,
          written,
          computeRateSince(start),
          RECORD_COUNT * 1_000L / getCpuTime().minus(cpu).toMillis());
    }
  }

  private static RecordId writeBatch(JdbcStore store) {
    List<Claim> claims =
        createUniqueIds(BATCH_SIZE).stream()
            .map(id -> createClaim(id, RecordStatus.RUNNING, TTL, TTL))
            .toList();
    assertThat(store.claim(claims)).containsOnly(WON);
    assertThat(store.complete(claims.stream().map(TableMeasurement::createCompletion).toList()))
        .containsOnly(Ack.DONE);
    return claims.getFirst().id();
  }

  private static Completion createCompletion(Claim claim) {
    byte[] outcome = new byte[100];
    ThreadLocalRandom.current().nextBytes(outcome);
    return new Completion(claim.id(), claim.owner(), RecordStatus.COMPLETED, outcome, TTL);
  }

  private static long getTableSize(Vendor vendor, JdbcTemplate sql) {
    if (!vendor.isInnoDb()) {
      return sql.queryForObject("SELECT pg_total_relation_size('idempotency_record')", Long.class);
    }
    sql.execute("ANALYZE TABLE idempotency_record");
    return sql.queryForObject(
        "SELECT data_length + index_length FROM information_schema.tables WHERE table_schema = DATABASE()",
        Long.class);
  }

  /** Sums this JVM and its servers. Unlike elapsed time, it does not depend on other load. */
  private static Duration getCpuTime() {
    return Stream.concat(Stream.of(ProcessHandle.current()), ProcessHandle.current().descendants())
        .flatMap(process -> process.info().totalCpuDuration().stream())
        .reduce(Duration.ZERO, Duration::plus);
  }

  private static long computeRateSince(long start) {
    return RECORD_COUNT * 1_000_000_000L / (System.nanoTime() - start);
  }
}
