package dev.idempotency.jdbc;

import static dev.idempotency.jdbc.JdbcTestData.LONG_DURATION;
import static dev.idempotency.jdbc.JdbcTestData.WON;
import static dev.idempotency.jdbc.JdbcTestData.createClaim;
import static dev.idempotency.jdbc.JdbcTestData.createCompletion;
import static dev.idempotency.jdbc.JdbcTestData.createCompletions;
import static dev.idempotency.jdbc.JdbcTestData.createLeasedClaim;
import static dev.idempotency.jdbc.JdbcTestData.createTransactionalClaim;
import static dev.idempotency.jdbc.JdbcTestData.createUniqueId;
import static dev.idempotency.jdbc.JdbcTestData.createUniqueIds;
import static dev.idempotency.jdbc.JdbcTestData.findRecord;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.alibaba.druid.pool.DruidDataSource;
import com.zaxxer.hikari.HikariDataSource;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoreConfigurationException;
import jakarta.persistence.EntityManagerFactory;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;
import org.springframework.jdbc.datasource.TransactionAwareDataSourceProxy;
import org.springframework.jdbc.datasource.embedded.EmbeddedDatabase;
import org.springframework.jdbc.datasource.embedded.EmbeddedDatabaseBuilder;
import org.springframework.jdbc.datasource.embedded.EmbeddedDatabaseType;
import org.springframework.orm.jpa.JpaTransactionManager;
import org.springframework.orm.jpa.LocalContainerEntityManagerFactoryBean;
import org.springframework.orm.jpa.vendor.HibernateJpaVendorAdapter;
import org.springframework.transaction.support.TransactionTemplate;

/** The source of the store's connections for each kind of DataSource. */
class DataSourceTest {

  private final JdbcFixture fixture = new JdbcFixture(Vendor.H2);

  @AfterEach
  void close() {
    fixture.close();
  }

  @Test
  void leasedCallsDoNotWaitForAFullPoolBehindProxies() throws SQLException {
    HikariDataSource pool = fixture.createPool();
    pool.setMaximumPoolSize(1);
    DataSource advised = (DataSource) new ProxyFactory(pool).getProxy();
    JdbcStore store =
        fixture.createStore(
            new TransactionAwareDataSourceProxy(new LazyConnectionDataSourceProxy(advised)));

    try (Connection last = pool.getConnection()) {
      assertLeasedCallsWork(store);
    }
    assertThat(store.isRoutingDataSource()).isFalse();
  }

  @ParameterizedTest
  @EnumSource(Vendor.class)
  void druidSupportsBothModesThroughItsFilters(Vendor vendor) throws SQLException {
    JdbcFixture database = fixture.closeAfterTest(new JdbcFixture(vendor));
    DruidDataSource druid = database.closeAfterTest(new DruidDataSource());
    druid.setUrl(database.getUrl());
    druid.setUsername(database.getUser());
    druid.setPassword("");
    druid.setValidationQuery("SELECT 1");
    druid.setMaxActive(1);
    druid.setDefaultAutoCommit(false);
    druid.setFilters(vendor.isInnoDb() ? "stat,wall" : "stat");
    JdbcStore store = database.createStore(druid);
    OpenTransaction transaction = database.beginTransaction(store, druid);
    List<Claim> claims = createTransactionalClaim(createUniqueIds(3));

    assertThat(transaction.claim(claims.getFirst())).isEqualTo(WON);
    assertThat(transaction.claim(claims)).containsOnly(WON);
    assertThat(transaction.complete(createCompletion(claims.getFirst(), "receipt")))
        .isEqualTo(Ack.DONE);
    assertLeasedCallsWork(store);
  }

  @Test
  void leaseConnectionsUseThePoolsSchemaAndRotatedPassword() {
    fixture
        .createJdbcTemplate()
        .execute("CREATE SCHEMA shop; CREATE USER app PASSWORD 'old' ADMIN");
    HikariDataSource pool = fixture.createPool();
    pool.setUsername("app");
    pool.setPassword("old");
    pool.setSchema("SHOP");
    JdbcStore store = fixture.createStore(pool);
    fixture.createJdbcTemplate().execute("ALTER USER app SET PASSWORD 'new'");
    pool.getHikariConfigMXBean().setPassword("new");

    assertLeasedCallsWork(store);
    assertThat(fixture.createJdbcTemplate().queryForList("SELECT id FROM shop.idempotency_record"))
        .hasSize(2);
  }

  @Test
  void embeddedDatabaseNeedsNoPool() {
    EmbeddedDatabase embedded =
        new EmbeddedDatabaseBuilder()
            .setType(EmbeddedDatabaseType.H2)
            .generateUniqueName(true)
            .build();
    fixture.closeAfterTest(embedded::shutdown);

    assertLeasedCallsWork(fixture.createStore(embedded));
  }

  @Test
  void unknownPoolSupportsTransactionsAndNeedsLeaseDataSourceForLeases() {
    DataSource plain = fixture.createUnpooledDataSource();
    InvocationHandler opaque =
        (_, method, arguments) ->
            method.getName().equals("isWrapperFor") ? false : method.invoke(plain, arguments);
    DataSource unknown =
        (DataSource)
            Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {DataSource.class}, opaque);
    JdbcStore store = fixture.createStore(unknown);

    assertThat(store.getLeaseUnsupportedReason().orElseThrow())
        .contains("idempotency.jdbc.routing=false", "idempotency.jdbc.lease-data-source");
    assertThatThrownBy(() -> store.claim(createLeasedClaim(createUniqueIds(1))))
        .hasMessage(store.getLeaseUnsupportedReason().orElseThrow());
    assertThat(
            fixture
                .beginTransaction(store, unknown)
                .claim(createTransactionalClaim(createUniqueId())))
        .isEqualTo(WON);
    assertLeasedCallsWork(
        fixture.createStore(
            unknown, builder -> builder.leaseDataSource(fixture.createUnpooledDataSource())));
  }

  @ParameterizedTest
  @EnumSource(Vendor.class)
  void leaseDataSourceMustUseTheSameTable(Vendor vendor) {
    JdbcFixture database = fixture.closeAfterTest(new JdbcFixture(vendor));
    JdbcFixture other = fixture.closeAfterTest(new JdbcFixture(vendor));

    database.createStore(
        database.createPool(),
        builder -> builder.leaseDataSource(database.createUnpooledDataSource()));
    assertThatExceptionOfType(StoreConfigurationException.class)
        .isThrownBy(() ->
            database.createStore(
                database.createPool(),
                builder -> builder.leaseDataSource(other.createUnpooledDataSource())))
        .withMessageContainingAll("another table", "idempotency.jdbc.lease-data-source");

    assertThat(database.queryKeys()).isEmpty();
    assertThat(other.queryKeys()).isEmpty();
  }

  @Test
  void customDelegatingDataSourceCountsAsRouting() {
    JdbcStore store = fixture.createStore(new DelegatingDataSource(fixture.createPool()) {});

    assertThat(store.isRoutingDataSource()).isTrue();
    assertThat(store.getLeaseUnsupportedReason()).isPresent();
  }

  @Test
  void poolThatOverridesGetConnectionCountsAsRouting() {
    HikariDataSource switching =
        fixture.closeAfterTest(
            new HikariDataSource() {
              @Override
              public Connection getConnection() throws SQLException {
                return super.getConnection();
              }
            });
    switching.setDataSource(fixture.createPool());

    assertThat(fixture.createStore(switching).isRoutingDataSource()).isTrue();
  }

  @Test
  void jpaTransactionIsJoined() {
    HikariDataSource pool = fixture.createPool();
    pool.setMaximumPoolSize(1);
    JdbcStore store = fixture.createStore(pool);
    LocalContainerEntityManagerFactoryBean factory = new LocalContainerEntityManagerFactoryBean();
    factory.setDataSource(pool);
    factory.setJpaVendorAdapter(new HibernateJpaVendorAdapter());
    factory.setPackagesToScan("none");
    factory.afterPropertiesSet();
    EntityManagerFactory entityManagers = fixture.closeAfterTest(factory.getObject());
    TransactionTemplate jpa = new TransactionTemplate(new JpaTransactionManager(entityManagers));
    Claim committed = createTransactionalClaim(createUniqueId());
    Claim rolledBack = createTransactionalClaim(createUniqueId());
    Claim failed = createClaim(createUniqueId(), RecordStatus.SPENT, null, LONG_DURATION);

    jpa.executeWithoutResult(_ -> store.join().orElseThrow().claim(List.of(committed)));
    jpa.executeWithoutResult(status -> {
      store.join().orElseThrow().claim(List.of(rolledBack, failed));
      TransactionalSessionTest.recordFailureAfterCompletion(store.join().orElseThrow(), failed);
      status.setRollbackOnly();
    });

    assertThat(findRecord(store, committed.id())).isPresent();
    assertThat(findRecord(store, rolledBack.id())).isEmpty();
    assertThat(findRecord(store, failed.id()).orElseThrow().status())
        .isEqualTo(RecordStatus.FAILED);
  }

  @Test
  void connectionsOpenOnDemandAndCloseReleasesConnectionsAndThreads() {
    Set<Thread> before = Thread.getAllStackTraces().keySet();
    JdbcStore store = fixture.createStore(fixture.createUnpooledDataSource());
    long idle = countSessions();

    assertLeasedCallsWork(store);
    assertThat(countSessions() - idle)
        .as("one renewal connection and one lease connection")
        .isEqualTo(2);
    store.purge();
    store.close();

    assertThat(countSessions()).isEqualTo(idle);
    await()
        .untilAsserted(() ->
            assertThat(Thread.getAllStackTraces().keySet())
                .filteredOn(thread -> thread.getName().startsWith("idempotency-jdbc"))
                .allMatch(before::contains));
    assertThatThrownBy(() -> store.find(createUniqueIds(1))).hasMessageContaining("closed");
  }

  private long countSessions() {
    return fixture
        .createJdbcTemplate()
        .queryForObject("SELECT count(*) FROM information_schema.sessions", Long.class);
  }

  private static void assertLeasedCallsWork(JdbcStore store) {
    List<Claim> claims = createLeasedClaim(createUniqueIds(2));

    assertThat(store.getLeaseUnsupportedReason()).isEmpty();
    assertThat(store.claim(claims)).containsOnly(WON);
    assertThat(store.renew(claims)).containsOnly(Ack.DONE);
    assertThat(store.complete(createCompletions(claims))).containsOnly(Ack.DONE);
    assertThat(findRecord(store, claims.getFirst().id())).isPresent();
    assertThat(store.purge()).isZero();
  }
}
