package dev.idempotency.jdbc;

import static dev.idempotency.jdbc.JdbcTestData.LOCKED;
import static dev.idempotency.jdbc.JdbcTestData.LONG_DURATION;
import static dev.idempotency.jdbc.JdbcTestData.SHORT_DURATION;
import static dev.idempotency.jdbc.JdbcTestData.WON;
import static dev.idempotency.jdbc.JdbcTestData.createClaim;
import static dev.idempotency.jdbc.JdbcTestData.createId;
import static dev.idempotency.jdbc.JdbcTestData.createLeasedClaim;
import static dev.idempotency.jdbc.JdbcTestData.createTransactionalClaim;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.zaxxer.hikari.HikariDataSource;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.jdbc.core.JdbcTemplate;

@ParameterizedClass
@EnumSource(Vendor.class)
class PurgeTest {

  private final Vendor vendor;
  private final JdbcFixture fixture;
  private final HikariDataSource pool;
  private final JdbcStore store;

  PurgeTest(Vendor vendor) {
    this.vendor = vendor;
    fixture = new JdbcFixture(vendor);
    pool = fixture.createPool();
    store = fixture.createStore(pool, builder -> builder.purgeInterval(Duration.ZERO));
  }

  @AfterEach
  void close() {
    fixture.close();
  }

  @Test
  void scheduledPurgeDeletesOnlyExpiredRecords() {
    store.claim(
        List.of(
            createClaim(createId("expired"), RecordStatus.RUNNING, SHORT_DURATION, SHORT_DURATION),
            createClaim(
                createId("lease-expired"), RecordStatus.RUNNING, SHORT_DURATION, LONG_DURATION),
            createClaim(createId("never"), RecordStatus.HELD, SHORT_DURATION, null)));

    fixture.createStore(pool, builder -> builder.purgeInterval(SHORT_DURATION));

    await()
        .untilAsserted(() ->
            assertThat(fixture.queryKeys()).containsExactlyInAnyOrder("lease-expired", "never"));
  }

  @Test
  void purgeSkipsMoreThanOneBatchOfLockedRows() {
    insertExpired(1_200);
    List<RecordId> reused = IntStream.range(0, 1_000).mapToObj(n -> createId("k" + n)).toList();
    OpenTransaction transaction = fixture.beginTransaction(store, pool);
    assertThat(transaction.claim(createTransactionalClaim(reused))).containsOnly(WON);

    assertThat(store.purge()).isEqualTo(200);

    transaction.commit();
    assertThat(store.purge()).isZero();
    assertThat(store.find(reused)).allMatch(Optional::isPresent);
  }

  @Test
  @Tag("load")
  void threePurgersDeleteABacklogWhileCallersReuseItsKeys() {
    int backlog = vendor == Vendor.H2 ? 15_000 : 200_000;
    insertExpired(backlog);
    ExecutorService executor = fixture.createExecutor();
    List<CompletableFuture<Long>> purgers =
        Stream.generate(() -> fixture.createStore(pool))
            .limit(3)
            .map(instance -> CompletableFuture.supplyAsync(instance::purge, executor))
            .toList();

    List<RecordId> live = new ArrayList<>();
    int iteration = 0;
    while (!purgers.stream().allMatch(Future::isDone)) {
      // The purgers are working on the remaining rows with the earliest expiry.
      List<RecordId> ids =
          new JdbcTemplate(pool)
                  .queryForList(
                      "SELECT idempotency_key FROM idempotency_record ORDER BY expires_at LIMIT 4 OFFSET 400",
                      String.class)
                  .stream()
                  .map(JdbcTestData::createId)
                  .filter(id -> !live.contains(id))
                  .toList();
      reclaimKeys(ids, iteration++ % 2 == 0);
      live.addAll(ids);
    }

    long purged = purgers.stream().mapToLong(CompletableFuture::join).sum() + store.purge();
    assertThat(purged).isBetween((long) backlog - live.size(), (long) backlog);
    assertThat(live).isNotEmpty();
    assertThat(store.find(live)).allMatch(Optional::isPresent);
    assertThat(fixture.queryKeys()).hasSameSizeAs(live);
  }

  private void reclaimKeys(List<RecordId> ids, boolean leased) {
    if (leased) {
      List<Claim> claims = createLeasedClaim(ids);
      assertThat(claimUntilUnlocked(() -> store.claim(claims))).allMatch(WON::equals);
      return;
    }
    List<Claim> claims = createTransactionalClaim(ids);
    try (OpenTransaction transaction = new OpenTransaction(store, pool, -1)) {
      assertThat(claimUntilUnlocked(() -> transaction.claim(claims))).allMatch(WON::equals);
      transaction.commit();
    }
  }

  private static List<ClaimResult> claimUntilUnlocked(Supplier<List<ClaimResult>> claim) {
    return await()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(5))
        .atMost(Duration.ofMinutes(1))
        .until(claim::get, results -> !results.contains(LOCKED));
  }

  /** Inserts the keys k0, k1, etc. Each 1,000 rows have the same expiry, as in a large batch. */
  private void insertExpired(int count) {
    String parts = "CONCAT('orders.place', %1$s, %1$s, 'k', n, %1$s)";
    String id =
        switch (vendor) {
          case H2 -> "SUBSTRING(HASH('SHA-256', " + parts.formatted("CHAR(0)") + "), 1, 16)";
          case POSTGRESQL ->
              "substr(sha256('orders.place\\000\\000k'::bytea || n::text::bytea || '\\000'::bytea), 1, 16)";
          default -> "LEFT(UNHEX(SHA2(" + parts.formatted("CHAR(0)") + ", 256)), 16)";
        };
    String start = "TIMESTAMP '2020-01-01 00:00:00'";
    String expiry =
        vendor.isInnoDb()
            ? start + " + INTERVAL (n DIV 1000) SECOND"
            : start + " + (n / 1000) * INTERVAL '1' SECOND";
    String hundred =
        IntStream.range(0, 100)
            .mapToObj(i -> "SELECT " + i + " AS i")
            .collect(Collectors.joining(" UNION ALL ", "(", ")"));
    fixture
        .createJdbcTemplate()
        .execute(
            """
            INSERT INTO idempotency_record (id, operation, scope, idempotency_key, request_hash,
              status, owner_token, attempt, expires_at, created_at)
            SELECT id, 'orders.place', '', CONCAT('k', n), id, 'COMPLETED', n, 1, %2$s, %3$s
            FROM (SELECT n, %1$s AS id
                  FROM (SELECT a.i * 10000 + b.i * 100 + c.i AS n
                        FROM %4$s a, %4$s b, %4$s c WHERE a.i <= %5$d / 10000) numbers
                  WHERE n < %5$d) keyed
            ORDER BY id
            """
                .formatted(id, expiry, start, hundred, count));
  }
}
