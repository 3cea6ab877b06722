package dev.idempotency.jdbc;

import static dev.idempotency.jdbc.JdbcTestData.SHORT_DURATION;
import static dev.idempotency.jdbc.JdbcTestData.WON;
import static dev.idempotency.jdbc.JdbcTestData.createClaim;
import static dev.idempotency.jdbc.JdbcTestData.createId;
import static dev.idempotency.jdbc.JdbcTestData.createLeasedClaim;
import static dev.idempotency.jdbc.JdbcTestData.createTransactionalClaim;
import static dev.idempotency.jdbc.JdbcTestData.createUniqueIds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoreConfigurationException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import javax.sql.DataSource;
import liquibase.integration.spring.SpringLiquibase;
import org.flywaydb.core.Flyway;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.core.io.ClassPathResource;
import org.springframework.core.io.DefaultResourceLoader;

@ParameterizedClass
@EnumSource(Vendor.class)
class SchemaTest {

  private final Vendor vendor;
  private final JdbcFixture fixture;
  private final String script;

  SchemaTest(Vendor vendor) {
    this.vendor = vendor;
    this.fixture = new JdbcFixture(vendor);
    this.script = "dev/idempotency/jdbc/schema-" + vendor.getScriptName() + ".sql";
  }

  @AfterEach
  void close() {
    fixture.close();
  }

  @Test
  void missingTableIsRejectedAndTheMessageNamesTheScript() {
    assertThatExceptionOfType(StoreConfigurationException.class)
        .isThrownBy(() -> JdbcStore.builder(fixture.createUnpooledDataSource()).build())
        .satisfies(e -> {
          assertThat(e.problem()).isEqualTo("The table idempotency_record does not exist.");
          assertThat(e.fix()).contains(script, "idempotency.jdbc.initialize-schema");
        });
  }

  @Test
  void tableWithOtherColumnsIsRejected() {
    fixture.createJdbcTemplate().execute("CREATE TABLE idempotency_record (id INT)");

    assertThatExceptionOfType(StoreConfigurationException.class)
        .isThrownBy(() -> fixture.createStore(fixture.createUnpooledDataSource()))
        .withMessageContainingAll("cannot be read", script);
  }

  @Test
  void tableWithoutPrimaryKeyIsRejected() {
    fixture.createStore(fixture.createUnpooledDataSource());
    fixture
        .createJdbcTemplate()
        .execute(
            "ALTER TABLE idempotency_record DROP "
                + (vendor == Vendor.POSTGRESQL
                    ? "CONSTRAINT idempotency_record_pkey"
                    : "PRIMARY KEY"));

    assertThatExceptionOfType(StoreConfigurationException.class)
        .isThrownBy(() -> fixture.createStore(fixture.createUnpooledDataSource()))
        .withMessageContainingAll("primary key", script);
  }

  @Test
  void nonDurableOrNonTransactionalTableIsRejected() {
    assumeTrue(vendor != Vendor.H2, "H2 has one kind of table");
    fixture.createStore(fixture.createUnpooledDataSource());
    fixture
        .createJdbcTemplate()
        .execute(
            "ALTER TABLE idempotency_record "
                + (vendor.isInnoDb() ? "ENGINE = MyISAM" : "SET UNLOGGED"));

    assertThatExceptionOfType(StoreConfigurationException.class)
        .isThrownBy(() -> fixture.createStore(fixture.createUnpooledDataSource()))
        .withMessageContainingAll("durable, transactional", script);
  }

  @Test
  void instancesMayRaceToCreateTheTable() {
    ExecutorService executor = fixture.createExecutor();
    // On H2 the race is rare, and an iteration is fast.
    for (int round = vendor == Vendor.H2 ? 100 : 3; round > 0; round--) {
      String table = "race_" + round;
      CyclicBarrier start = new CyclicBarrier(4);
      Callable<JdbcStore> instance =
          () -> {
            DataSource pool = fixture.createPool();
            pool.getConnection().close();
            start.await();
            return fixture.createStore(pool, builder -> builder.tableName(table));
          };

      List<Future<JdbcStore>> stores =
          Stream.generate(() -> executor.submit(instance)).limit(4).toList();

      for (Future<JdbcStore> store : stores) {
        assertThat(store).succeedsWithin(Duration.ofMinutes(1));
      }
    }
  }

  @Test
  void tableMayHaveAnyUnquotedNameAndSchema() {
    String schema = "ledger_" + System.nanoTime();
    fixture.createJdbcTemplate().execute("CREATE SCHEMA " + schema);
    for (String table :
        List.of(schema + ".Dedup", schema + ".idempotency_record_2", "t".repeat(56))) {
      JdbcStore store =
          fixture.createStore(
              fixture.createUnpooledDataSource(), builder -> builder.tableName(table));
      try (OpenTransaction transaction = beginTransactionOnTable(table)) {
        assertThat(transaction.claim(createTransactionalClaim(createId("joined")))).isEqualTo(WON);
        transaction.commit();
      }
      store.claim(
          List.of(
              createClaim(
                  createId("expired"), RecordStatus.RUNNING, SHORT_DURATION, SHORT_DURATION)));

      await().until(() -> store.purge() == 1);
      assertThat(
              fixture
                  .createJdbcTemplate()
                  .queryForList("SELECT idempotency_key FROM " + table, String.class))
          .containsExactly("joined");
    }
  }

  @Test
  void scriptRunsUnmodifiedInFlyway(@TempDir Path migrationDirectory) throws IOException {
    Files.write(
        migrationDirectory.resolve("V1__idempotency.sql"),
        new ClassPathResource(script).getContentAsByteArray());

    Flyway.configure()
        .dataSource(fixture.createUnpooledDataSource())
        .locations("filesystem:" + migrationDirectory)
        .load()
        .migrate();

    assertTableWorks();
  }

  @Test
  void scriptRunsUnmodifiedInLiquibase() throws Exception {
    SpringLiquibase liquibase = new SpringLiquibase();
    liquibase.setDataSource(fixture.createUnpooledDataSource());
    liquibase.setResourceLoader(new DefaultResourceLoader());
    liquibase.setChangeLog("classpath:" + script);
    liquibase.setAnalyticsEnabled(false);

    liquibase.afterPropertiesSet();

    assertTableWorks();
  }

  @Test
  void longKeyIsTruncatedOnlyInItsTextColumn() {
    JdbcStore store = fixture.createStore(fixture.createUnpooledDataSource());
    String prefix = "\ud83d\ude00".repeat(255);

    assertThat(
            store.claim(createLeasedClaim(List.of(createId(prefix + "a"), createId(prefix + "b")))))
        .containsOnly(WON);

    assertThat(
            fixture
                .createJdbcTemplate()
                .queryForList("SELECT idempotency_key FROM idempotency_record", String.class))
        .containsExactly(prefix, prefix);
  }

  private OpenTransaction beginTransactionOnTable(String table) {
    DataSource dataSource = fixture.createUnpooledDataSource();
    return fixture.beginTransaction(
        fixture.createStore(dataSource, builder -> builder.tableName(table)), dataSource);
  }

  private void assertTableWorks() {
    JdbcStore store =
        fixture.createStore(
            fixture.createUnpooledDataSource(), builder -> builder.createTable(false));
    assertThat(store.claim(createLeasedClaim(createUniqueIds(2)))).containsExactly(WON, WON);
  }
}
