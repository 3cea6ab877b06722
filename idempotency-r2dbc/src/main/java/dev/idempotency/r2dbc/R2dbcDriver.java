package dev.idempotency.r2dbc;

import dev.idempotency.spi.StoreConfigurationException;
import io.r2dbc.spi.ConnectionFactory;
import io.r2dbc.spi.Wrapped;
import java.util.Arrays;
import java.util.Map;
import java.util.Set;

/**
 * A driver's own ConnectionFactory, which gives every subscriber a new connection to one database.
 * Classes are matched by name, because their libraries are optional.
 *
 * @param product the product name that a JDBC driver reports for the database
 */
record R2dbcDriver(ConnectionFactory factory, String product) {

  private static final String POSTGRESQL = "PostgreSQL";

  private static final Map<String, String> PRODUCTS =
      Map.of(
          "io.r2dbc.postgresql.PostgresqlConnectionFactory", POSTGRESQL,
          "io.asyncer.r2dbc.mysql.MySqlConnectionFactory", "MySQL",
          "org.mariadb.r2dbc.MariadbConnectionFactory", "MariaDB");

  private static final Set<String> TRANSPARENT_WRAPPERS =
      Set.of(
          "io.r2dbc.pool.ConnectionPool",
          "org.springframework.boot.r2dbc.OptionsCapableConnectionFactory");

  /** The interface of each proxy that r2dbc-proxy creates, as for Micrometer's observations. */
  private static final String OBSERVING_PROXY = "io.r2dbc.proxy.callback.ProxyConfigHolder";

  /**
   * Returns the driver behind {@code factory}.
   *
   * @throws StoreConfigurationException if the driver is unsupported, or if a wrapper may route
   */
  static R2dbcDriver resolve(ConnectionFactory factory) {
    String product = PRODUCTS.get(factory.getClass().getName());
    if (product != null) {
      return new R2dbcDriver(factory, product);
    }
    if (isTransparent(factory.getClass())
        && factory instanceof Wrapped<?> wrapper
        && wrapper.unwrap() instanceof ConnectionFactory target) {
      return resolve(target);
    }
    throw new StoreConfigurationException(
        "The R2DBC store does not support the ConnectionFactory %s, which is another driver or may route by subscriber."
            .formatted(factory.getClass().getName()),
        "Set idempotency.r2dbc.connection-factory to a plain or pooled ConnectionFactory of"
            + " r2dbc-postgresql, r2dbc-mysql or r2dbc-mariadb, or select another store with"
            + " idempotency.store.",
        null);
  }

  boolean isPostgreSql() {
    return product.equals(POSTGRESQL);
  }

  private static boolean isTransparent(Class<?> type) {
    return TRANSPARENT_WRAPPERS.contains(type.getName())
        || Arrays.stream(type.getInterfaces())
            .map(Class::getName)
            .anyMatch(OBSERVING_PROXY::equals);
  }
}
