package dev.idempotency.r2dbc;

import dev.idempotency.r2dbc.ConnectionAdapter.TransactionPhase;
import java.sql.SQLException;
import java.time.Duration;
import reactor.core.publisher.Mono;

/**
 * A DataSource that opens R2DBC connections outside the application's pool, in auto-commit mode.
 */
final class R2dbcDataSource extends JdbcAdapter {

  /** Applies to the statements at start-up. Each store call sets its own deadline. */
  private static final int MIN_DEFAULT_TIMEOUT_MILLIS = 30_000;

  private final R2dbcDriver driver;
  private final int defaultTimeoutMillis;

  R2dbcDataSource(R2dbcDriver driver, Duration timeout) {
    this.driver = driver;
    this.defaultTimeoutMillis =
        Math.clamp(timeout.toMillis(), MIN_DEFAULT_TIMEOUT_MILLIS, Integer.MAX_VALUE);
  }

  R2dbcDriver getDriver() {
    return driver;
  }

  int getDefaultTimeoutMillis() {
    return defaultTimeoutMillis;
  }

  BlockingConnection openConnection() throws SQLException {
    BlockingConnection connection = BlockingConnection.open(driver.factory(), defaultTimeoutMillis);
    try {
      connection.<Void>send(
          target -> target.isAutoCommit() ? Mono.empty() : target.setAutoCommit(true));
      return connection;
    } catch (SQLException e) {
      connection.close();
      throw e;
    }
  }

  @Override
  Object invokeMethod(String name, Object[] arguments) throws SQLException {
    if (!name.equals("getConnection") || arguments.length > 0) {
      throw createUnsupportedException(name);
    }
    return new ConnectionAdapter(openConnection(), this, TransactionPhase.AUTO_COMMIT).getProxy();
  }
}
