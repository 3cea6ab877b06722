package com.example.dialect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.jdbc.JdbcDialect;
import dev.idempotency.jdbc.JdbcStore;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.PermanentStoreException;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoreConfigurationException;
import dev.idempotency.spi.TransactionAbortedException;
import dev.idempotency.spi.TransactionalStore.Session;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.TransactionTemplate;

/** Tests how the store uses each method of a dialect. */
class CustomDialectStoreTest {

  private static final Duration TTL = Duration.ofMinutes(10);
  private static final RecordId ID = new RecordId("orders.place", "", "a");
  private static final List<Claim> CLAIMS =
      List.of(new Claim(ID, new byte[32], 1, RecordStatus.RUNNING, TTL, TTL, null));

  private final DriverManagerDataSource dataSource =
      new DriverManagerDataSource("jdbc:hsqldb:mem:" + UUID.randomUUID() + ";hsqldb.tx=mvcc");
  private final JdbcTemplate jdbc = new JdbcTemplate(dataSource);
  private final TransactionTemplate transaction =
      new TransactionTemplate(new DataSourceTransactionManager(dataSource));
  private JdbcStore store;

  @AfterEach
  void closeDatabase() {
    if (store != null) {
      store.close();
    }
    jdbc.execute("SHUTDOWN");
  }

  @Test
  void missingSettingFailsStartUp() {
    jdbc.execute("SET DATABASE TRANSACTION CONTROL LOCKS");

    assertThatThrownBy(() -> createBuilder(new HsqldbDialect()).build())
        .isInstanceOfSatisfying(
            StoreConfigurationException.class, e -> assertThat(e.fix()).contains("hsqldb.tx=mvcc"));
  }

  @Test
  void errorForMissingTableNamesDialect() {
    assertThatThrownBy(() -> createBuilder(new HsqldbDialect()).createTable(false).build())
        .isInstanceOfSatisfying(
            StoreConfigurationException.class,
            e -> assertThat(e.fix()).contains(HsqldbDialect.class.getName(), "initialize-schema"));
  }

  @Test
  void secondUniqueKeyFailsStartUp() {
    createBuilder(new HsqldbDialect()).build().close();
    jdbc.execute("CREATE UNIQUE INDEX by_key ON idempotency_record (idempotency_key)");

    assertThatThrownBy(() -> createBuilder(new HsqldbDialect()).build())
        .hasMessageContaining("only unique key");
  }

  @Test
  void nonDurableSettingIsRefusedForHold(@TempDir Path directory) {
    dataSource.setUrl("jdbc:hsqldb:file:" + directory.resolve("db") + ";hsqldb.tx=mvcc");
    store = createBuilder(new HsqldbDialect()).build();

    assertThatThrownBy(store::requireDurability).hasMessageContaining("hsqldb.write_delay=true");
    jdbc.execute("SET FILES WRITE DELAY FALSE");
    store.requireDurability();
    store.close();
    store = null;
    jdbc.execute("SHUTDOWN");
    dataSource.setUrl("jdbc:hsqldb:mem:" + UUID.randomUUID());
  }

  @Test
  void tableNameMayHaveSchema() {
    jdbc.execute("CREATE SCHEMA billing");
    store = createBuilder(new HsqldbDialect()).tableName("billing.records").build();
    store.claim(CLAIMS);

    assertThat(jdbc.queryForObject("SELECT COUNT(*) FROM billing.records", Long.class)).isOne();
  }

  @Test
  void recordIsCompletedInSchemaOfItsClaim() {
    jdbc.execute("CREATE SCHEMA billing");
    store = createBuilder(new HsqldbDialect()).build();

    transaction.executeWithoutResult(_ -> {
      Session session = store.join().orElseThrow();
      session.claim(CLAIMS);
      jdbc.execute("SET SCHEMA billing");
      assertThat(session.complete(createCompletions(1))).containsExactly(Ack.DONE);
    });
  }

  @Test
  void nullScopeIsListedAsEmpty() {
    store = createBuilder(new HsqldbDialect()).build();
    store.claim(CLAIMS);
    jdbc.update("UPDATE idempotency_record SET scope = NULL");

    assertThat(store.list(ID.operation(), false, 10)).containsExactly(ID);
  }

  @Test
  void outcomeAboveDialectLimitIsRejected() {
    JdbcDialect dialect =
        new HsqldbDialect() {
          @Override
          public int getMaxOutcomeBytes() {
            return 2000;
          }
        };
    store = createBuilder(dialect).build();
    store.claim(CLAIMS);

    assertThat(store.complete(createCompletions(2001))).containsExactly(Ack.REJECTED);
    assertThat(store.complete(createCompletions(2000))).containsExactly(Ack.DONE);
  }

  @Test
  void readHintIsInQueriesAndLockTimeoutIsInWrites() {
    List<String> queries = new CopyOnWriteArrayList<>();
    JdbcDialect dialect =
        new HsqldbDialect() {
          @Override
          public String getReadHint() {
            return "AS hinted";
          }

          @Override
          public String addRowLimit(String query, long rowCount) {
            queries.add(query);
            return query + " LIMIT " + rowCount;
          }

          @Override
          public Optional<String> addLockTimeout(String statement, Duration timeout) {
            return Optional.of(statement.replace("?, 1,", "?, %d,".formatted(timeout.toMillis())));
          }
        };
    store = createBuilder(dialect).build();
    store.claim(CLAIMS);

    assertThat(store.list(ID.operation(), false, 10)).containsExactly(ID);
    assertThat(store.purge()).isZero();
    assertThat(queries).hasSize(2).allMatch(sql -> sql.contains("idempotency_record AS hinted"));
    assertThat(store.find(List.of(ID)).getFirst().orElseThrow().attempt())
        .as("the timeout in milliseconds, which this dialect writes as the attempt")
        .isEqualTo(250);
  }

  /** HSQLDB rolls the transaction back, but this dialect reports that only a statement failed. */
  @Test
  void rolledBackTransactionIsDetectedDespiteWrongClassification() {
    store = createBuilder(createDialectThatMaps("40001", "LOCK_TIMEOUT")).build();
    transaction.setIsolationLevel(TransactionDefinition.ISOLATION_SERIALIZABLE);

    assertThatThrownBy(() ->
            transaction.executeWithoutResult(_ -> {
              jdbc.queryForList("SELECT * FROM idempotency_record");
              assertThat(CompletableFuture.supplyAsync(() -> store.claim(CLAIMS)).join())
                  .containsExactly(new ClaimResult.Won(1));
              store.join().orElseThrow().claim(CLAIMS);
            }))
        .isInstanceOf(TransactionAbortedException.class);
  }

  @ParameterizedTest
  @CsvSource({"PERMANENT, true", "MISSING_TABLE, true", "OTHER, true", "TRANSIENT, false"})
  void errorKindDeterminesWhetherFailureIsPermanent(String kind, boolean permanent) {
    createBuilder(new HsqldbDialect()).build().close();
    store = createBuilder(createDialectThatMaps("42501", kind)).build();
    jdbc.execute("DROP TABLE idempotency_record");

    assertThatThrownBy(() -> store.claim(CLAIMS))
        .hasMessageContaining("object not found")
        .matches(e -> e instanceof PermanentStoreException == permanent);
  }

  private JdbcStore.Builder createBuilder(JdbcDialect dialect) {
    return JdbcStore.builder(dataSource)
        .dialects(List.of(dialect))
        .createTable(true)
        .timeout(Duration.ofSeconds(60));
  }

  private static JdbcDialect createDialectThatMaps(String sqlState, String kind) {
    return new HsqldbDialect() {
      @Override
      public ErrorKind classifyError(SQLException error) {
        return sqlState.equals(error.getSQLState())
            ? ErrorKind.valueOf(kind)
            : super.classifyError(error);
      }
    };
  }

  private static List<Completion> createCompletions(int outcomeSize) {
    return List.of(new Completion(ID, 1, RecordStatus.COMPLETED, new byte[outcomeSize], TTL));
  }
}
