package dev.idempotency.benchmarks;

import static java.util.stream.Collectors.joining;

import dev.idempotency.test.servers.Database;
import dev.idempotency.test.servers.ServerKind;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.springframework.integration.jdbc.metadata.JdbcMetadataStore;
import org.springframework.integration.metadata.ConcurrentMetadataStore;
import org.springframework.jdbc.core.JdbcTemplate;

/** The application on a database, through HikariCP with its default pool of 10. */
final class JdbcApplication extends ServerApplication {

  private final boolean postgres;
  private final JdbcTemplate jdbc = getBean(JdbcTemplate.class);
  private final JdbcBaseline baseline = new JdbcBaseline(jdbc);
  private final JdbcMetadataStore metadataStore = new JdbcMetadataStore(jdbc);

  JdbcApplication(Database database) {
    super("jdbc", properties(database), Stock.class);
    postgres = database.kind() == ServerKind.POSTGRESQL;
    createTables(jdbc, postgres);
    metadataStore.afterPropertiesSet();
    requireReplay("The baseline", baseline::place);
    requireReplay("The annotation in a transaction", getStock()::take);
  }

  static Map<String, Object> properties(Database database) {
    return Map.of(
        "spring.datasource.url", database.getJdbcUrl(),
        "spring.datasource.username", database.getUsername(),
        "spring.datasource.password", database.getPassword(),
        "idempotency.jdbc.initialize-schema", "always");
  }

  static void createTables(JdbcTemplate jdbc, boolean postgres) {
    jdbc.execute(
        "CREATE TABLE IF NOT EXISTS baseline_record "
            + (postgres
                ? "(LIKE idempotency_record INCLUDING ALL) WITH (fillfactor = 80)"
                : "LIKE idempotency_record"));
    // The columns and key that Spring Integration's own schema gives this table.
    jdbc.execute(
        """
        CREATE TABLE IF NOT EXISTS INT_METADATA_STORE (
          METADATA_KEY VARCHAR(255), METADATA_VALUE VARCHAR(4000), REGION VARCHAR(100),
          PRIMARY KEY (METADATA_KEY, REGION))\
        """);
    jdbc.execute("CREATE TABLE IF NOT EXISTS stock (sku VARCHAR(64) PRIMARY KEY, n BIGINT)");
    jdbc.execute("DELETE FROM stock");
    jdbc.execute(
        IntStream.range(0, Stock.ITEM_COUNT)
            .mapToObj(index -> ", ('item-" + index + "', 0)")
            .collect(joining("", "INSERT INTO stock VALUES ('teapot', 0)", "")));
  }

  Stock getStock() {
    return getBean(Stock.class);
  }

  @Override
  JdbcBaseline getBaseline() {
    return baseline;
  }

  @Override
  ConcurrentMetadataStore getMetadataStore() {
    return metadataStore;
  }

  @Override
  void sendNoOpRequest() {
    jdbc.execute("SELECT 1");
  }

  @Override
  void clear() {
    clearTables(jdbc);
  }

  static void clearTables(JdbcTemplate jdbc) {
    Stream.of("idempotency_record", "baseline_record", "INT_METADATA_STORE")
        .forEach(table -> jdbc.execute("TRUNCATE TABLE " + table));
  }

  boolean isPostgres() {
    return postgres;
  }

  @Override
  void fill(int records) {
    fill("idempotency_record", records);
  }

  /** The ids are uniformly distributed like digests, but sorted, which makes the insert faster. */
  void fill(String table, int records) {
    jdbc.execute(
        """
        INSERT INTO %s (id, operation, scope, idempotency_key, request_hash, status,
                        owner_token, attempt, expires_at, created_at, outcome)
        """
                .formatted(table)
            + (postgres ? selectPostgresRows(records) : selectInnoDbRows(records)));
    jdbc.execute((postgres ? "VACUUM ANALYZE " : "ANALYZE TABLE ") + table);
    if (postgres) {
      jdbc.execute("CHECKPOINT");
    }
  }

  private static String selectPostgresRows(int records) {
    return """
    SELECT decode(rpad(lpad(to_hex(n * %d), 8, '0'), 32, '0'), 'hex'), 'orders.place', '',
           lpad(n::text, 36, '0'), repeat('h', 32)::bytea, 'COMPLETED', n, 1,
           now() + interval '1 day', now(), repeat('r', 100)::bytea
    FROM generate_series(0::bigint, %d) n\
    """
        .formatted(getIdStep(records), records - 1);
  }

  private static String selectInnoDbRows(int records) {
    return """
    WITH RECURSIVE digits (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM digits WHERE n < 999),
         numbers (n) AS (SELECT (high.n * 1000 + middle.n) * 1000 + low.n
                         FROM digits high, digits middle, digits low WHERE high.n <= %d)
    SELECT UNHEX(RPAD(LPAD(HEX(n * %d), 8, '0'), 32, '0')), 'orders.place', '',
           LPAD(n, 36, '0'), REPEAT('h', 32), 'COMPLETED', n, 1,
           UTC_TIMESTAMP(6) + INTERVAL 1 DAY, UTC_TIMESTAMP(6), REPEAT('r', 100)
    FROM numbers WHERE n < %d ORDER BY n\
    """
        .formatted((records - 1) / 1_000_000, getIdStep(records), records);
  }

  private static long getIdStep(int records) {
    return (1L << 32) / records;
  }
}
