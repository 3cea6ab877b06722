package dev.idempotency.jdbc;

import static dev.idempotency.jdbc.JdbcTestData.LOCKED;
import static dev.idempotency.jdbc.JdbcTestData.WON;
import static dev.idempotency.jdbc.JdbcTestData.createCompletion;
import static dev.idempotency.jdbc.JdbcTestData.createCompletions;
import static dev.idempotency.jdbc.JdbcTestData.createLeasedClaim;
import static dev.idempotency.jdbc.JdbcTestData.createTransactionalClaim;
import static dev.idempotency.jdbc.JdbcTestData.createUniqueId;
import static dev.idempotency.jdbc.JdbcTestData.createUniqueIds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.awaitility.Awaitility.await;

import com.alibaba.druid.pool.DruidDataSource;
import com.zaxxer.hikari.HikariDataSource;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoreConfigurationException;
import dev.idempotency.test.servers.FaultProxy;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.File;
import java.net.MalformedURLException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.sql.Connection;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.dao.DataAccessException;

/** The store's own connections: their pool, credentials and server settings. */
class LeasePoolTest {

  @Test
  void poolsHaveTheConfiguredSizeAndPublishMetrics() {
    try (JdbcFixture fixture = new JdbcFixture(Vendor.H2)) {
      MeterRegistry meters = new SimpleMeterRegistry();
      JdbcStore store =
          fixture.createStore(
              fixture.createPool(), builder -> builder.leasePoolSize(9).meterRegistry(meters));

      store.claim(createLeasedClaim(createUniqueIds(1)));

      assertThat(getMaxConnections(meters, "idempotency-lease")).isEqualTo(8);
      assertThat(getMaxConnections(meters, "idempotency-renewal")).isEqualTo(1);
      assertThat(meters.get("hikaricp.connections.usage").tag("pool", "idempotency-lease").timer())
          .returns(1L, timer -> timer.count());
      assertThat(store.getCapabilities().maxConcurrency()).isEqualTo(3);
    }
  }

  @Test
  void renewalDoesNotWaitWhileEveryLeaseConnectionIsBlocked() {
    try (JdbcFixture fixture = new JdbcFixture(Vendor.POSTGRESQL)) {
      JdbcStore store =
          fixture.createStore(fixture.createPool(), builder -> builder.leasePoolSize(2));
      List<Claim> running = createLeasedClaim(createUniqueIds(1));
      store.claim(running);
      fixture
          .createJdbcTemplate()
          .execute(
              """
              CREATE FUNCTION delay() RETURNS trigger LANGUAGE plpgsql
              AS 'BEGIN PERFORM pg_sleep(30); RETURN NEW; END';
              CREATE TRIGGER delay BEFORE INSERT ON idempotency_record
              FOR EACH ROW EXECUTE FUNCTION delay()
              """);
      String sleeping =
          " FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()";
      Future<?> blocked =
          fixture.createExecutor().submit(() -> store.claim(createLeasedClaim(createUniqueIds(1))));
      await()
          .until(() -> !fixture.createJdbcTemplate().queryForList("SELECT" + sleeping).isEmpty());

      assertThat(store.renew(running)).containsExactly(Ack.DONE);
      assertThat(blocked).isNotDone();
    }
  }

  @Test
  void idleConnectionIsNotValidated() {
    try (JdbcFixture fixture = new JdbcFixture(Vendor.POSTGRESQL)) {
      FaultProxy proxy = fixture.createProxy();
      JdbcStore store = fixture.createStore(fixture.createPool(fixture.getUrl(proxy)));
      store.find(createUniqueIds(1));

      // Hikari validates a connection that was idle for more than 500 ms.
      await().pollDelay(Duration.ofMillis(700)).until(() -> true);
      proxy.resetRoundTripCount();
      store.find(createUniqueIds(1));

      assertThat(proxy.getRoundTripCount()).isEqualTo(1);
    }
  }

  @Test
  void refusedConnectionFailsBeforeTheTimeout() {
    try (JdbcFixture fixture = new JdbcFixture(Vendor.POSTGRESQL)) {
      FaultProxy proxy = fixture.createProxy();
      JdbcStore store = fixture.createStore(fixture.createPool(fixture.getUrl(proxy)));
      store.find(createUniqueIds(1));
      proxy.refuseConnections();
      proxy.closeConnections();

      assertThat(fixture.createExecutor().submit(() -> store.find(createUniqueIds(1))))
          .failsWithin(Duration.ofSeconds(20))
          .withThrowableThat()
          .withCauseInstanceOf(DataAccessException.class);
      proxy.acceptConnections();
      assertThat(store.claim(createLeasedClaim(createUniqueIds(1)))).containsOnly(WON);
    }
  }

  @Test
  void applicationSchedulerRunsThePurgeAndIsNotShutDown() {
    try (JdbcFixture fixture = new JdbcFixture(Vendor.H2);
        ScheduledExecutorService scheduler = Executors.newSingleThreadScheduledExecutor()) {
      JdbcStore store =
          fixture.createStore(
              fixture.createPool(),
              builder -> builder.scheduler(scheduler).purgeInterval(Duration.ofMillis(20)));
      store.claim(
          List.of(
              JdbcTestData.createClaim(
                  createUniqueId(), RecordStatus.RUNNING, null, Duration.ZERO)));

      await().until(() -> fixture.queryKeys().isEmpty());
      store.close();
      assertThat(scheduler.isShutdown()).isFalse();
    }
  }

  @Test
  void rotatedMySqlPasswordIsUsedForNewConnectionsAndForCancellation() {
    try (JdbcFixture fixture = new JdbcFixture(Vendor.MYSQL)) {
      String user = "user_" + System.nanoTime();
      fixture.createJdbcTemplate().execute("CREATE USER " + user + " IDENTIFIED BY 'old'");
      String database =
          fixture.createJdbcTemplate().queryForObject("SELECT DATABASE()", String.class);
      fixture.createJdbcTemplate().execute("GRANT ALL ON " + database + ".* TO " + user);
      AtomicReference<String> password = new AtomicReference<>("old");
      HikariDataSource pool =
          fixture.closeAfterTest(
              new HikariDataSource() {
                @Override
                public String getPassword() {
                  return password.get();
                }
              });
      pool.setJdbcUrl(fixture.getUrl());
      pool.setUsername(user);
      pool.setPassword("old");
      pool.setMinimumIdle(0);
      JdbcStore store =
          fixture.createStore(pool, builder -> builder.timeout(Duration.ofSeconds(9)));
      RecordId locked = createUniqueId();
      fixture.beginTransaction(store, pool).claim(createTransactionalClaim(locked));
      OpenTransaction duplicate = fixture.beginTransaction(store, pool);
      store.find(createUniqueIds(1));

      fixture.createJdbcTemplate().execute("ALTER USER " + user + " IDENTIFIED BY 'new'");
      password.set("new");

      List<Claim> claims = createLeasedClaim(List.of(locked, createUniqueId()));
      assertThat(store.claim(claims)).containsExactly(LOCKED, WON);
      assertThat(store.renew(claims.subList(1, 2))).containsExactly(Ack.DONE);
      assertThat(duplicate.claim(createTransactionalClaim(locked))).isEqualTo(LOCKED);
      assertThat(duplicate.query("SELECT 1")).isEqualTo("1");
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL", "MYSQL", "MARIADB"})
  void manyLockedRowsDoNotPreventTheOtherClaimsOfAList(Vendor vendor) {
    try (JdbcFixture fixture = new JdbcFixture(vendor)) {
      HikariDataSource pool = fixture.createPool();
      JdbcStore store = fixture.createStore(pool);
      List<RecordId> ids = createUniqueIds(200);
      // At REPEATABLE READ, an InnoDB page split can extend the row locks to a gap.
      fixture
          .beginTransaction(store, pool, Connection.TRANSACTION_READ_COMMITTED)
          .claim(createTransactionalClaim(ids.subList(0, 32)));

      assertThat(store.claim(createLeasedClaim(ids)))
          .satisfies(
              results -> assertThat(results.subList(0, 32)).allMatch(LOCKED::equals),
              results -> assertThat(results.subList(32, 200)).allMatch(WON::equals));
    }
  }

  @Test
  void outcomeAboveThePacketLimitIsRejectedAlone() {
    try (JdbcFixture fixture = new JdbcFixture(Vendor.MARIADB)) {
      JdbcStore store = fixture.createStore(fixture.createPool());
      List<Claim> claims = createLeasedClaim(createUniqueIds(2));
      store.claim(claims);
      int maxBytes = store.getCapabilities().maxOutcomeBytes();

      assertThat(
              store.complete(
                  List.of(
                      createCompletion(claims.get(0), RecordStatus.FAILED, new byte[maxBytes + 1]),
                      createCompletion(claims.get(1), RecordStatus.FAILED, new byte[maxBytes]))))
          .containsExactly(Ack.REJECTED, Ack.DONE);
    }
  }

  @Test
  void holdIsRefusedIfPostgreSqlCommitsAsynchronously() {
    try (JdbcFixture fixture = new JdbcFixture(Vendor.POSTGRESQL)) {
      fixture.createStore(fixture.createPool()).requireDurability();
      HikariDataSource pool = fixture.createPool();
      pool.setConnectionInitSql("SET synchronous_commit = off");

      assertNotDurable(fixture.createStore(pool), "synchronous_commit=off");
      fixture.createStore(pool, builder -> builder.allowDataLoss(true)).requireDurability();
    }
  }

  @Test
  void holdIsRefusedIfInnoDbDoesNotWriteItsLogAtCommit() {
    try (JdbcFixture fixture = new JdbcFixture(Vendor.MARIADB)) {
      JdbcStore store = fixture.createStore(fixture.createPool());
      store.requireDurability();

      fixture.createJdbcTemplate().execute("SET GLOBAL innodb_flush_log_at_trx_commit = 0");
      try {
        assertNotDurable(store, "innodb_flush_log_at_trx_commit=0");
      } finally {
        fixture.createJdbcTemplate().execute("SET GLOBAL innodb_flush_log_at_trx_commit = 1");
      }
    }
  }

  @Test
  void holdIsRefusedIfH2DelaysFileWrites(@TempDir Path directory) {
    try (JdbcFixture fixture = new JdbcFixture(Vendor.H2)) {
      String url = "jdbc:h2:file:" + directory.resolve("database");
      fixture.createStore(fixture.createPool()).requireDurability();
      fixture.createStore(fixture.createPool(url + "1;WRITE_DELAY=0")).requireDurability();

      assertNotDurable(fixture.createStore(fixture.createPool(url + "2")), "WRITE_DELAY=500");
    }
  }

  @Test
  void storeWorksWithoutHikariMicrometerAndSpringAop() throws Exception {
    URL[] classPath =
        Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
            .filter(entry -> !entry.matches(".*(HikariCP|micrometer-core|spring-aop)-.*"))
            .map(LeasePoolTest::toUrl)
            .toArray(URL[]::new);
    try (URLClassLoader loader =
        new URLClassLoader(classPath, ClassLoader.getPlatformClassLoader())) {
      assertThatExceptionOfType(ClassNotFoundException.class)
          .isThrownBy(() -> loader.loadClass(HikariDataSource.class.getName()));
      Class<?> type = loader.loadClass(DruidApplication.class.getName());

      ((AutoCloseable) type.getConstructor().newInstance()).close();
    }
  }

  /** Runs in a class loader without the optional dependencies. */
  public static final class DruidApplication implements AutoCloseable {
    private final DruidDataSource druid = new DruidDataSource();

    public DruidApplication() {
      druid.setDriver(new org.h2.Driver());
      druid.setUrl("jdbc:h2:mem:withoutHikari");
      druid.setValidationQuery("SELECT 1");
      try (JdbcStore store = JdbcStore.builder(druid).createTable(true).build()) {
        assertThat(JdbcStore.class.getDeclaredMethods()).isNotEmpty();
        for (int index = 0; index < 20; index++) {
          List<Claim> claims = createLeasedClaim(createUniqueIds(2));
          assertThat(store.claim(claims)).containsOnly(WON);
          assertThat(store.renew(claims)).containsOnly(Ack.DONE);
          assertThat(store.complete(createCompletions(claims))).containsOnly(Ack.DONE);
        }
        assertThat(druid.getCreateCount()).as("physical connections").isLessThanOrEqualTo(4);
      }
    }

    @Override
    public void close() {
      druid.close();
    }
  }

  private static URL toUrl(String classPathEntry) {
    try {
      return Path.of(classPathEntry).toUri().toURL();
    } catch (MalformedURLException e) {
      throw new IllegalArgumentException(classPathEntry, e);
    }
  }

  private static void assertNotDurable(JdbcStore store, String setting) {
    assertThatExceptionOfType(StoreConfigurationException.class)
        .isThrownBy(store::requireDurability)
        .withMessageContainingAll(setting, "idempotency.jdbc.allow-data-loss");
  }

  private static double getMaxConnections(MeterRegistry meters, String pool) {
    return meters.get("hikaricp.connections.max").tag("pool", pool).gauge().value();
  }
}
