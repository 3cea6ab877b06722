package dev.idempotency.jdbc;

import com.zaxxer.hikari.HikariDataSource;
import com.zaxxer.hikari.pool.HikariPool;
import com.zaxxer.hikari.util.Credentials;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import javax.sql.DataSource;
import org.springframework.util.ClassUtils;

/**
 * Opens physical connections with the settings of a Hikari pool, outside that pool. It reads the
 * settings for each connection, so that it uses a rotated password.
 */
final class HikariConnectionSupplier implements ConnectionSupplier {

  /** Credentials providers exist since HikariCP 7. */
  private static final boolean HAS_CREDENTIALS_PROVIDER =
      ClassUtils.hasMethod(HikariDataSource.class, "getCredentialsProvider");

  private final HikariDataSource pool;

  HikariConnectionSupplier(HikariDataSource pool) {
    this.pool = pool;
  }

  @Override
  public Connection getConnection() throws SQLException {
    if (pool.getHikariPoolMXBean() == null) {
      pool.getConnection().close(); // Starts the pool.
    }
    DataSource driver = ((HikariPool) pool.getHikariPoolMXBean()).getUnwrappedDataSource();
    Credentials credentials = getCredentials();
    Connection connection =
        credentials.getUsername() == null
            ? driver.getConnection()
            : driver.getConnection(credentials.getUsername(), credentials.getPassword());
    try {
      applyPoolSettings(connection);
      return connection;
    } catch (SQLException | RuntimeException e) {
      ConnectionSupplier.closeQuietly(connection);
      throw e;
    }
  }

  private Credentials getCredentials() {
    if (HAS_CREDENTIALS_PROVIDER && pool.getCredentialsProvider() != null) {
      return pool.getCredentialsProvider().getCredentials();
    }
    // A subclass can rotate the password in getCredentials(), or in getPassword().
    boolean overridesGetters = isOverridden("getPassword") || isOverridden("getUsername");
    return overridesGetters && !isOverridden("getCredentials")
        ? Credentials.of(pool.getUsername(), pool.getPassword())
        : pool.getCredentials();
  }

  private boolean isOverridden(String methodName) {
    return !ClassUtils.getMethod(ClassUtils.getUserClass(pool), methodName)
        .getDeclaringClass()
        .isAssignableFrom(HikariDataSource.class);
  }

  private void applyPoolSettings(Connection connection) throws SQLException {
    connection.setAutoCommit(true);
    if (pool.isReadOnly()) {
      connection.setReadOnly(true);
    }
    if (pool.getCatalog() != null) {
      connection.setCatalog(pool.getCatalog());
    }
    if (pool.getSchema() != null) {
      connection.setSchema(pool.getSchema());
    }
    if (pool.getConnectionInitSql() != null) {
      try (Statement statement = connection.createStatement()) {
        statement.execute(pool.getConnectionInitSql());
      }
    }
  }
}
