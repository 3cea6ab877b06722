package dev.idempotency.datasources;

import static dev.idempotency.datasources.DataSourceApplication.callConcurrently;
import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.datasources.DataSourceApplication.LeasedService;
import dev.idempotency.datasources.DataSourceApplication.TransactionalService;
import dev.idempotency.jdbc.JdbcStore;
import dev.idempotency.test.servers.Database;
import dev.idempotency.test.servers.PgBouncer;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

/** An application behind PgBouncer, on a database whose default isolation is SERIALIZABLE. */
class SerializableDatabaseTest {

  private static PgBouncer bouncer;
  private static ConfigurableApplicationContext context;

  private final JdbcTemplate jdbc = context.getBean(JdbcTemplate.class);
  private final LeasedService leased = context.getBean(LeasedService.class);
  private final TransactionalService transactional = context.getBean(TransactionalService.class);

  @BeforeAll
  static void startApplication() {
    Server server = Server.getShared(ServerKind.POSTGRESQL);
    Database database = server.createDatabase();
    new JdbcTemplate(new DriverManagerDataSource(database.getJdbcUrl(), database.getUsername(), ""))
        .execute(
            "ALTER DATABASE "
                + database.name()
                + " SET default_transaction_isolation = serializable");
    bouncer = PgBouncer.start(server, 6);
    context =
        DataSourceApplication.start(
            database, "--spring.datasource.url=" + bouncer.getJdbcUrl(database));
  }

  @AfterAll
  static void stopApplication() {
    try (PgBouncer _ = bouncer;
        ConfigurableApplicationContext _ = context) {
      // Closes those that were started.
    }
  }

  @Test
  void transactionsStaySerializableAfterLeasedCallsAndAPurge() throws Exception {
    callConcurrently(32, index -> leased.execute("leased-" + index, () -> "result"));
    context.getBean(JdbcStore.class).purge();

    List<String> isolationLevels =
        callConcurrently(
            32,
            index ->
                transactional.execute(
                    "isolation-" + index,
                    () -> jdbc.queryForObject("SHOW transaction_isolation", String.class)));

    assertThat(isolationLevels).containsOnly("serializable");
  }

  @Test
  void transactionsWithDistinctKeysDoNotConflictOnASmallAnalyzedTable() throws Exception {
    jdbc.execute("TRUNCATE idempotency_record");
    IntStream.range(0, 60).forEach(index -> leased.execute("row-" + index, () -> "result"));
    jdbc.execute("ANALYZE idempotency_record");
    AtomicInteger executionCount = new AtomicInteger();

    callConcurrently(
        120,
        index ->
            transactional.execute(
                "distinct-" + index,
                () -> {
                  executionCount.incrementAndGet();
                  jdbc.execute("SELECT pg_sleep(0.01)");
                  return "result";
                }));

    assertThat(executionCount).hasValue(120);
  }
}
