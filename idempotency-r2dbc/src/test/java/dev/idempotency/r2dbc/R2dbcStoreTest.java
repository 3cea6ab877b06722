package dev.idempotency.r2dbc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.idempotency.jdbc.JdbcStore;
import dev.idempotency.r2dbc.R2dbcFixture.Transaction;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.IdempotencyStore;
import dev.idempotency.spi.PermanentStoreException;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoreConfigurationException;
import dev.idempotency.spi.StoredRecord;
import dev.idempotency.test.servers.FaultProxy;
import dev.idempotency.test.servers.ServerKind;
import io.r2dbc.pool.ConnectionPool;
import io.r2dbc.proxy.ProxyConnectionFactory;
import io.r2dbc.spi.ConnectionFactory;
import java.sql.SQLTimeoutException;
import java.time.Duration;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.springframework.core.io.ClassPathResource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.init.ResourceDatabasePopulator;
import org.springframework.r2dbc.connection.lookup.AbstractRoutingConnectionFactory;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

class R2dbcStoreTest {

  private static final byte[] HASH =
      HexFormat.of().parseHex("000102030405060708090a0b0c0d0e0ff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff");
  private static final byte[] OUTCOME = HexFormat.of().parseHex("0100ff275c80");
  private static final Duration HOUR = Duration.ofHours(1);

  private static RecordId createId() {
    return new RecordId("test", "", UUID.randomUUID().toString());
  }

  private static Claim createClaim(RecordId id, Duration lease) {
    long owner = ThreadLocalRandom.current().nextLong();
    RecordStatus status = lease == null ? RecordStatus.SPENT : RecordStatus.RUNNING;
    return new Claim(id, HASH, owner, status, lease, HOUR, null);
  }

  private static List<Completion> createCompletions(Claim claim) {
    return List.of(
        new Completion(claim.id(), claim.owner(), RecordStatus.COMPLETED, OUTCOME, HOUR));
  }

  private static ClaimResult claim(IdempotencyStore store, RecordId id) {
    return store.claim(List.of(createClaim(id, HOUR))).getFirst();
  }

  private static void assertReplayed(ClaimResult result) {
    assertThat(result)
        .isInstanceOfSatisfying(
            ClaimResult.Found.class,
            found -> assertThat(found.record().outcome()).isEqualTo(OUTCOME));
  }

  @TestInstance(TestInstance.Lifecycle.PER_CLASS)
  abstract static class DatabaseTests {

    final R2dbcFixture fixture;
    final ConnectionPool pool;
    final R2dbcStore store;

    DatabaseTests(ServerKind kind) {
      fixture = new R2dbcFixture(kind);
      pool = fixture.createPool(builder -> builder.maxSize(2));
      store = fixture.createStore(pool);
    }

    @AfterAll
    void close() {
      fixture.close();
    }

    @Test
    void frozenRowsAreReadTakenOverAndPurged() {
      ServerKind kind = fixture.database.kind();
      String script = kind == ServerKind.POSTGRESQL ? "postgresql" : "mysql";
      try (R2dbcFixture frozen = new R2dbcFixture(kind)) {
        new ResourceDatabasePopulator(
                false, false, "UTF-8", new ClassPathResource("frozen/0.1/" + script + ".sql"))
            .execute(frozen.createDataSource());
        R2dbcStore reader =
            frozen.createStore(
                frozen.createDriverFactory(frozen.database.port()),
                builder -> builder.createTable(false).purgeInterval(Duration.ZERO));
        RecordId completed = new RecordId("orders.place", "tenant:7", "Zoë's 😀 ");

        assertThat(reader.find(List.of(completed)).getFirst().orElseThrow())
            .usingRecursiveComparison()
            .ignoringFields("expiresIn")
            .isEqualTo(
                new StoredRecord(
                    RecordStatus.COMPLETED,
                    HASH,
                    Long.MIN_VALUE,
                    1,
                    false,
                    Instant.parse("2026-03-29T01:30:15.123456Z"),
                    null,
                    "0af7651916cd43dd8448eb211c80319c",
                    OUTCOME));
        List<RecordId> ids =
            Stream.of("failed", "spent", "running", "held", "released", "lapsed", "expired")
                .map(key -> new RecordId("orders.place", "", key))
                .toList();
        assertThat(reader.find(ids))
            .map(found ->
                found.map(record -> record.status() + " " + record.leaseAlive()).orElse(""))
            .containsExactly(
                "FAILED false",
                "SPENT false",
                "RUNNING true",
                "HELD false",
                "RELEASED false",
                "RUNNING false",
                "");
        assertThat(reader.list("orders.place", false, 100)).hasSize(7).contains(completed);
        assertThat(claim(reader, ids.get(4))).isEqualTo(new ClaimResult.Won(4));
        assertThat(claim(reader, ids.get(5))).isEqualTo(new ClaimResult.Won(2, true));
        assertThat(reader.countExpired()).isOne();
        assertThat(reader.purge()).isOne();
        assertThat(reader.countExpired()).isZero();
      }
    }

    @Test
    void eachStoreReplaysRecordsAndReadsMarkerOfTheOther() {
      try (JdbcStore jdbc =
          JdbcStore.builder(fixture.createDataSource()).timeout(R2dbcFixture.TIMEOUT).build()) {
        Claim jdbcClaim = createClaim(createId(), HOUR);
        jdbc.claim(List.of(jdbcClaim));
        jdbc.complete(createCompletions(jdbcClaim));
        Claim r2dbcClaim = createClaim(createId(), null);
        try (Transaction transaction = Transaction.begin(store)) {
          assertReplayed(transaction.session().reserve(createClaim(jdbcClaim.id(), null)));
          transaction.session().reserve(r2dbcClaim);
          transaction.session().complete(createCompletions(r2dbcClaim));
          transaction.commit();
        }

        assertReplayed(claim(store, jdbcClaim.id()));
        assertReplayed(claim(jdbc, r2dbcClaim.id()));
        assertThat(store.registerApplication("orders")).isEqualTo("orders");
        assertThat(jdbc.registerApplication("billing")).isEqualTo("orders");
        assertThat(store.findApplication()).contains("orders");
      }
    }

    @Test
    void lockWaitEndsAndLeavesTransactionUsable() {
      RecordId locked = createId();
      Claim free = createClaim(createId(), null);
      try (Transaction holder = Transaction.begin(store);
          Transaction waiter = Transaction.begin(store)) {
        holder.session().claim(List.of(createClaim(locked, null)));

        assertThat(claim(store, locked)).isInstanceOf(ClaimResult.Locked.class);
        assertThat(waiter.session().claim(List.of(createClaim(locked, null), free)))
            .containsExactly(new ClaimResult.Locked(), new ClaimResult.Won(1));
        waiter.session().complete(createCompletions(free));
        waiter.commit();
      }
      assertReplayed(claim(store, free.id()));
    }

    @Test
    void exhaustedPoolDelaysNoLeasedCall() {
      Claim claim = createClaim(createId(), HOUR);
      try (Transaction _ = Transaction.begin(store);
          Transaction _ = Transaction.begin(store)) {
        assertThat(pool.getMetrics().orElseThrow().acquiredSize()).isEqualTo(2);

        assertThat(store.claim(List.of(claim))).containsExactly(new ClaimResult.Won(1));
        assertThat(store.renew(List.of(claim))).containsExactly(Ack.DONE);
        assertThat(store.complete(createCompletions(claim))).containsExactly(Ack.DONE);
      }
    }

    @Test
    void sqlSyntaxInKeysStaysText() {
      String operation = UUID.randomUUID().toString();
      List<RecordId> ids =
          Stream.of(
                  "'); SELECT 1; --", "\\", "\\'", "\"a\",{b}", "NULL", "$1 ? :a", " é😀 ", "\\x00")
              .map(key -> new RecordId(operation, key, key))
              .toList();

      assertThat(store.claim(ids.stream().map(id -> createClaim(id, HOUR)).toList()))
          .containsOnly(new ClaimResult.Won(1));
      assertThat(store.list(operation, false, 100)).containsExactlyInAnyOrderElementsOf(ids);
    }

    @Test
    void largeOutcomeIsStoredInTransaction() {
      byte[] outcome = "'\\".repeat(200_000).getBytes(UTF_8);
      Claim claim = createClaim(createId(), null);
      try (Transaction transaction = Transaction.begin(store)) {
        transaction.session().reserve(claim);
        transaction
            .session()
            .complete(
                List.of(
                    new Completion(
                        claim.id(), claim.owner(), RecordStatus.COMPLETED, outcome, HOUR)));
        transaction.commit();
      }

      assertThat(store.find(List.of(claim.id())).getFirst().orElseThrow().outcome())
          .isEqualTo(outcome);
    }

    @Test
    void unresponsiveServerTimesOutAndBrokenConnectionIsReplaced() {
      try (FaultProxy proxy = FaultProxy.start(fixture.database.port());
          R2dbcStore proxied =
              R2dbcStore.builder(fixture.createDriverFactory(proxy.port()))
                  .timeout(Duration.ofSeconds(1))
                  .build()) {
        proxy.bufferTraffic();
        assertThatThrownBy(() -> claim(proxied, createId()))
            .isNotInstanceOf(PermanentStoreException.class)
            .hasCauseInstanceOf(SQLTimeoutException.class);

        proxy.resumeTraffic();
        proxy.closeConnections();
        await()
            .atMost(R2dbcFixture.TIMEOUT)
            .ignoreExceptions()
            .until(() -> claim(proxied, createId()) instanceof ClaimResult.Won);
      }
    }

    @Test
    void missingTableIsReportedWithR2dbcProperties() {
      assertThatThrownBy(() -> R2dbcStore.builder(pool).tableName("absent").build())
          .isInstanceOf(StoreConfigurationException.class)
          .hasMessageContaining("The table absent does not exist")
          .hasMessageContaining("idempotency.r2dbc.initialize-schema=always");

      R2dbcStore dropped = fixture.createStore(pool, builder -> builder.tableName("dropped"));
      new JdbcTemplate(fixture.createDataSource()).execute("DROP TABLE dropped");
      assertThatThrownBy(() -> claim(dropped, createId()))
          .isInstanceOf(PermanentStoreException.class)
          .hasMessageContaining("R2dbcStore.claim")
          .hasMessageContaining("idempotency.r2dbc.table-name");
    }
  }

  @Nested
  class PostgreSql extends DatabaseTests {

    PostgreSql() {
      super(ServerKind.POSTGRESQL);
    }

    @Test
    void routingFactoryIsRefused() {
      AbstractRoutingConnectionFactory router =
          new AbstractRoutingConnectionFactory() {
            @Override
            protected Mono<Object> determineCurrentLookupKey() {
              return Mono.empty();
            }
          };
      router.setTargetConnectionFactories(Map.of());
      router.setDefaultTargetConnectionFactory(pool);
      router.afterPropertiesSet();

      assertThatThrownBy(() -> fixture.createStore(router))
          .isInstanceOf(StoreConfigurationException.class)
          .hasMessageContaining("may route by subscriber");
    }

    @Test
    void observingProxyIsAccepted() {
      ConnectionFactory proxy = ProxyConnectionFactory.builder(pool).build();
      Claim claim = createClaim(createId(), null);

      try (Transaction transaction = Transaction.begin(fixture.createStore(proxy))) {
        transaction.session().reserve(claim);
        transaction.session().complete(createCompletions(claim));
        transaction.commit();
      }

      assertReplayed(claim(store, claim.id()));
    }

    @Test
    void poolThatSelectsAnotherSchemaIsRefused() {
      new JdbcTemplate(fixture.createDataSource())
          .execute(
              "CREATE SCHEMA other; CREATE TABLE other.idempotency_record (LIKE idempotency_record)");
      ConnectionPool otherSchema =
          fixture.createPool(builder ->
              builder.postAllocate(connection ->
                  Flux.from(connection.createStatement("SET search_path = other").execute())
                      .flatMap(result -> result.getRowsUpdated())
                      .then()));

      assertThatThrownBy(() -> fixture.createStore(otherSchema))
          .isInstanceOf(StoreConfigurationException.class)
          .hasMessageContaining("another table of that name");
      fixture.createStore(otherSchema, builder -> builder.tableName("public.idempotency_record"));
    }

    @Test
    void holdIsRefusedWithAsynchronousCommit() {
      try (R2dbcFixture other = new R2dbcFixture(ServerKind.POSTGRESQL)) {
        new JdbcTemplate(other.createDataSource())
            .execute(
                "ALTER DATABASE %s SET synchronous_commit = off".formatted(other.database.name()));
        R2dbcStore asynchronous =
            other.createStore(other.createDriverFactory(other.database.port()));

        store.requireDurability();
        assertThatThrownBy(asynchronous::requireDurability)
            .hasMessageContaining("idempotency.r2dbc.allow-data-loss");
      }
    }

    @Test
    void statementTextOfLeasedCallsHasNoKeys() {
      List<Claim> claims = List.of(createClaim(createId(), HOUR), createClaim(createId(), HOUR));
      JdbcTemplate jdbc = new JdbcTemplate(fixture.createDataSource());
      String selectWaiting =
          "SELECT query FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
      try (Transaction holder = Transaction.begin(store)) {
        holder.session().claim(List.of(createClaim(claims.getFirst().id(), null)));
        Runnable blockedClaim = () -> store.claim(claims);

        String statement =
            await()
                .atMost(R2dbcFixture.TIMEOUT)
                .until(
                    () -> {
                      Thread.startVirtualThread(blockedClaim);
                      return jdbc.queryForList(selectWaiting, String.class);
                    },
                    waiting -> !waiting.isEmpty())
                .getFirst();

        assertThat(statement)
            .contains("INSERT", "$1")
            .doesNotContain(claims.getFirst().id().key().substring(0, 8));
      }
    }

    @Test
    void firstCallInTransactionTakesTwoRoundTrips() {
      try (FaultProxy proxy = FaultProxy.start(fixture.database.port());
          R2dbcStore proxied =
              R2dbcStore.builder(fixture.createDriverFactory(proxy.port())).build();
          Transaction transaction = Transaction.begin(proxied)) {
        Claim claim = createClaim(createId(), null);
        proxy.resetRoundTripCount();

        transaction.session().reserve(claim);
        transaction.session().complete(createCompletions(claim));

        assertThat(proxy.getRoundTripCount()).isEqualTo(2);
      }
    }
  }

  @Nested
  class MySql extends DatabaseTests {
    MySql() {
      super(ServerKind.MYSQL);
    }
  }

  @Nested
  class MariaDb extends DatabaseTests {
    MariaDb() {
      super(ServerKind.MARIADB);
    }
  }
}
