package dev.idempotency.jdbc;

import static dev.idempotency.jdbc.JdbcTestData.LOCKED;
import static dev.idempotency.jdbc.JdbcTestData.LONG_DURATION;
import static dev.idempotency.jdbc.JdbcTestData.WON;
import static dev.idempotency.jdbc.JdbcTestData.assertFound;
import static dev.idempotency.jdbc.JdbcTestData.createClaim;
import static dev.idempotency.jdbc.JdbcTestData.createCompletion;
import static dev.idempotency.jdbc.JdbcTestData.createCompletions;
import static dev.idempotency.jdbc.JdbcTestData.createId;
import static dev.idempotency.jdbc.JdbcTestData.createLeasedClaim;
import static dev.idempotency.jdbc.JdbcTestData.createTransactionalClaim;
import static dev.idempotency.jdbc.JdbcTestData.createUniqueId;
import static dev.idempotency.jdbc.JdbcTestData.createUniqueIds;
import static dev.idempotency.jdbc.JdbcTestData.findRecord;
import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.test.servers.Database;
import dev.idempotency.test.servers.PgBouncer;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

/** The store changes no session setting, and works with those that the application has. */
class SessionSettingsTest {

  @ParameterizedTest
  @ValueSource(strings = {"serializable", "repeatable read"})
  void serverSessionBehindPgBouncerKeepsItsSettings(String isolation) {
    Server server = Server.getShared(ServerKind.POSTGRESQL);
    Database database = server.createDatabase();
    try (JdbcFixture fixture = new JdbcFixture(database)) {
      fixture
          .createJdbcTemplate()
          .execute(
              "ALTER DATABASE %s SET default_transaction_isolation = '%s'"
                  .formatted(database.name(), isolation));
      PgBouncer bouncer = fixture.closeAfterTest(PgBouncer.start(server, 1));
      HikariDataSource pool = fixture.createPool(bouncer.getJdbcUrl(database));
      JdbcTemplate jdbc = new JdbcTemplate(pool);
      String query = "SELECT name, setting FROM pg_settings ORDER BY name";
      List<Map<String, Object>> expected = jdbc.queryForList(query);

      assertAllOperationsWork(fixture, fixture.createStore(pool), pool);

      assertThat(jdbc.queryForList(query)).filteredOn(row -> !expected.contains(row)).isEmpty();
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB"})
  void innoDbLeaseConnectionsKeepTheirSettings(Vendor vendor) throws SQLException {
    try (JdbcFixture fixture = new JdbcFixture(vendor)) {
      List<Connection> connections = new CopyOnWriteArrayList<>();
      HikariDataSource pool = fixture.closeAfterTest(new HikariDataSource());
      pool.setMinimumIdle(0);
      pool.setDataSource(
          new DelegatingDataSource(fixture.createUnpooledDataSource()) {
            @Override
            public Connection getConnection() throws SQLException {
              Connection connection = super.getConnection();
              connections.add(connection);
              return connection;
            }

            @Override
            public void setLoginTimeout(int seconds) {}
          });
      String query = "SHOW VARIABLES WHERE Variable_name REGEXP 'isolation|wait_timeout|_time$'";
      List<Map<String, Object>> expected = fixture.createJdbcTemplate().queryForList(query);

      assertAllOperationsWork(fixture, fixture.createStore(pool), pool);

      List<Connection> open = connections.stream().filter(SessionSettingsTest::isOpen).toList();
      assertThat(open).hasSizeGreaterThanOrEqualTo(3);
      for (Connection connection : open) {
        assertThat(
                new JdbcTemplate(new SingleConnectionDataSource(connection, true))
                    .queryForList(query))
            .isEqualTo(expected);
      }
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB"})
  void leasedCallsReadNoUncommittedRecordAtAnyDefaultIsolation(Vendor vendor) {
    for (String isolation : List.of("READ UNCOMMITTED", "SERIALIZABLE")) {
      try (JdbcFixture fixture = new JdbcFixture(vendor)) {
        HikariDataSource pool = fixture.createPool();
        pool.setConnectionInitSql("SET SESSION TRANSACTION ISOLATION LEVEL " + isolation);
        JdbcStore store = fixture.createStore(pool);
        RecordId id = createUniqueId();
        OpenTransaction transaction = fixture.beginTransaction(store, pool);
        transaction.claim(createTransactionalClaim(id));

        assertThat(findRecord(store, id)).isEmpty();
        assertThat(store.claim(List.of(createLeasedClaim(id)))).containsExactly(LOCKED);
        transaction.rollback();
        assertAllOperationsWork(fixture, store, pool);
      }
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB"})
  void leasedCallsReadNoUncommittedRecordIfOnlyThePoolOverridesTheIsolation(Vendor vendor) {
    try (JdbcFixture fixture = new JdbcFixture(vendor)) {
      String variable = vendor == Vendor.MYSQL ? "transaction_isolation" : "tx_isolation";
      HikariDataSource pool = fixture.createPool();
      pool.addDataSourceProperty("sessionVariables", variable + "='READ-UNCOMMITTED'");
      pool.setTransactionIsolation("TRANSACTION_READ_COMMITTED");
      JdbcStore store = fixture.createStore(pool);
      RecordId id = createUniqueId();
      fixture.beginTransaction(store, pool).claim(createTransactionalClaim(id));

      assertThat(findRecord(store, id)).isEmpty();
      assertThat(store.claim(List.of(createLeasedClaim(id)))).containsExactly(LOCKED);
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "preferQueryMode=simple",
        "preferQueryMode=extendedForPrepared",
        "prepareThreshold=-1",
        "prepareThreshold=1",
        "binaryTransfer=false",
        "stringtype=unspecified",
        "autosave=always"
      })
  void postgreSqlDriverModeIsSupported(String parameter) {
    try (JdbcFixture fixture = new JdbcFixture(Vendor.POSTGRESQL)) {
      HikariDataSource pool = fixture.createPool(fixture.getUrl() + "&" + parameter);
      JdbcStore store =
          fixture.createStore(pool, builder -> builder.timeout(Duration.ofSeconds(9)));
      assertAllOperationsWork(fixture, store, pool);

      RecordId locked = createUniqueId();
      fixture.beginTransaction(store, pool).claim(createTransactionalClaim(locked));
      assertThat(store.claim(createLeasedClaim(List.of(createUniqueId(), locked))))
          .containsExactly(WON, LOCKED);
    }
  }

  @Test
  void statementBasedBinaryLogIsSupported() {
    // MySQL has the binary log enabled by default.
    try (JdbcFixture fixture = new JdbcFixture(Vendor.MYSQL)) {
      HikariDataSource pool = fixture.createPool();
      pool.setConnectionInitSql("SET SESSION binlog_format = STATEMENT");

      assertAllOperationsWork(fixture, fixture.createStore(pool), pool);
    }
  }

  @ParameterizedTest
  @EnumSource(Vendor.class)
  void completionUsesTheTableOfItsClaimAfterTheMethodSwitchesSchema(Vendor vendor) {
    try (JdbcFixture fixture = new JdbcFixture(vendor)) {
      HikariDataSource pool = fixture.createPool();
      JdbcStore store = fixture.createStore(pool);
      String empty = "empty_" + System.nanoTime();
      String other = "other_" + System.nanoTime();
      fixture.createJdbcTemplate().execute("CREATE SCHEMA " + empty);
      fixture.createJdbcTemplate().execute("CREATE SCHEMA " + other);
      fixture.createStore(pool, builder -> builder.tableName(other + ".idempotency_record"));
      String switchSchema =
          switch (vendor) {
            case POSTGRESQL -> "SET LOCAL search_path = ";
            case H2 -> "SET SCHEMA ";
            case MYSQL, MARIADB -> "USE ";
          };

      for (String schema : List.of(empty, other)) {
        List<Claim> claims = createTransactionalClaim(createUniqueIds(3));
        store.claim(List.of(createExpiredClaim(claims.getFirst().id())));
        OpenTransaction transaction = fixture.beginTransaction(store, pool);
        assertThat(transaction.claim(claims.getFirst())).isEqualTo(WON);
        assertThat(transaction.claim(claims.subList(1, 3))).containsOnly(WON);
        transaction.execute(switchSchema + schema);

        assertThat(transaction.complete(createCompletion(claims.getFirst(), "receipt")))
            .isEqualTo(Ack.DONE);
        assertThat(transaction.complete(createCompletions(claims.subList(1, 3))))
            .containsOnly(Ack.DONE);
        transaction.commit();
        pool.getHikariPoolMXBean().softEvictConnections();
        assertThat(findRecord(store, claims.getFirst().id()).orElseThrow().outcome())
            .asString()
            .isEqualTo("receipt");
      }
    }
  }

  @Test
  void eachTenantSchemaKeepsItsOwnRecordIfTheMethodSwitchesSchema() {
    try (JdbcFixture fixture = new JdbcFixture(Vendor.POSTGRESQL)) {
      HikariDataSource pool = fixture.createPool();
      pool.setMaximumPoolSize(1);
      for (String tenant : List.of("a", "b")) {
        fixture.createJdbcTemplate().execute("CREATE SCHEMA " + tenant);
        fixture.createStore(pool, builder -> builder.tableName(tenant + ".idempotency_record"));
      }
      String[] currentTenant = {"a"};
      DataSource dataSource = RoutingDetectionTest.switchSchema(pool, () -> currentTenant[0]);
      JdbcStore store = fixture.createStore(dataSource);

      for (String tenant : List.of("a", "b")) {
        currentTenant[0] = tenant;
        Claim claim = createTransactionalClaim(createId("key"));
        OpenTransaction transaction = fixture.beginTransaction(store, dataSource);
        assertThat(transaction.claim(claim)).isEqualTo(WON);
        transaction.execute("SET LOCAL search_path = public");
        assertThat(transaction.complete(createCompletion(claim, tenant))).isEqualTo(Ack.DONE);
        transaction.commit();

        String query = "SELECT outcome FROM " + tenant + ".idempotency_record";
        assertThat(fixture.createJdbcTemplate().queryForObject(query, byte[].class))
            .asString()
            .isEqualTo(tenant);
      }
    }
  }

  /** Executes each statement of the store for one row and for several. */
  static void assertAllOperationsWork(JdbcFixture fixture, JdbcStore store, DataSource dataSource) {
    for (int rowCount : new int[] {1, 3, 1, 3}) {
      List<RecordId> ids = createUniqueIds(rowCount);
      List<Claim> claims = createLeasedClaim(ids);
      assertThat(store.claim(ids.stream().map(SessionSettingsTest::createExpiredClaim).toList()))
          .containsOnly(WON);
      assertThat(store.claim(claims)).containsOnly(WON);
      assertThat(store.renew(claims)).containsOnly(Ack.DONE);
      assertThat(store.complete(createCompletions(claims))).containsOnly(Ack.DONE);
      assertThat(store.find(ids)).allMatch(Optional::isPresent);
      assertThat(store.list(ids.getFirst().operation(), false, 1_000)).containsAll(ids);

      List<Claim> joined = createTransactionalClaim(createUniqueIds(rowCount));
      OpenTransaction transaction = fixture.beginTransaction(store, dataSource);
      assertThat(transaction.claim(joined)).containsOnly(WON);
      assertThat(transaction.complete(createCompletions(joined))).containsOnly(Ack.DONE);
      assertThat(assertFound(transaction.claim(createTransactionalClaim(ids)).getFirst()).outcome())
          .asString()
          .isEqualTo(ids.getFirst().key());
      transaction.commit();

      store.delete(ids.getFirst());
      store.purge();
      store.claim(
          createUniqueIds(rowCount).stream().map(SessionSettingsTest::createExpiredClaim).toList());
      assertThat(store.countExpired()).isGreaterThanOrEqualTo(rowCount);
      assertThat(store.purge()).isGreaterThanOrEqualTo(rowCount);
      assertThat(findRecord(store, ids.getFirst())).isEmpty();
    }
  }

  private static Claim createExpiredClaim(RecordId id) {
    return createClaim(id, RecordStatus.RUNNING, LONG_DURATION, Duration.ZERO);
  }

  private static boolean isOpen(Connection connection) {
    try {
      return !connection.isClosed();
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }
}
