package dev.idempotency.r2dbc;

import dev.idempotency.jdbc.JdbcStore;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoreConfigurationException;
import io.r2dbc.spi.ConnectionFactory;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Verifies that the application's connections see the table of the store's own connections. A pool
 * can select another schema in {@code postAllocate}, and a key could then run once in each table.
 */
record PoolTableVerifier(JdbcStore store, R2dbcDataSource dataSource) {

  /** Long enough that no other instance purges the probe record while it is in use. */
  private static final Duration PROBE_TTL = Duration.ofHours(1);

  void verify(ConnectionFactory pool) {
    RecordId id = new RecordId("idempotency.probe", "", UUID.randomUUID().toString());
    store.claim(
        List.of(new Claim(id, new byte[32], 0, RecordStatus.RELEASED, null, PROBE_TTL, null)));
    try {
      if (!hasRow(pool, id)) {
        throw createException("another table of that name", null);
      }
    } catch (SQLException e) {
      throw createException("an error (%s)".formatted(e.getMessage()), e);
    } finally {
      store.delete(id);
    }
  }

  private boolean hasRow(ConnectionFactory pool, RecordId id) throws SQLException {
    String sql = "SELECT 1 FROM %s WHERE id = ?".formatted(store.getTableName());
    try (BlockingConnection connection =
        BlockingConnection.open(pool, dataSource.getDefaultTimeoutMillis())) {
      return !new ConnectionAdapter(
              connection, dataSource, ConnectionAdapter.TransactionPhase.AUTO_COMMIT)
          .execute(new R2dbcRequest(sql, List.of(id.digest())))
          .getFirst()
          .rows()
          .isEmpty();
    }
  }

  private StoreConfigurationException createException(String found, @Nullable Throwable cause) {
    return new StoreConfigurationException(
        "The driver's connections use the table %s, but a connection of the pool found %s."
            .formatted(store.getTableName(), found),
        "Add the schema to idempotency.r2dbc.table-name, or select it in the R2DBC URL.",
        cause);
  }
}
