package dev.idempotency.jdbc;

import dev.idempotency.jdbc.JdbcStoreComponents.JdbcSettings;
import dev.idempotency.spi.StoreConfigurationException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The databases that have the table: each route of the DataSource, and the lease DataSource. */
final class DataSourceRegistry {

  private static final Logger log = LoggerFactory.getLogger(DataSourceRegistry.class);

  /** The application's databases, as start-up found them. An excluded route is in neither list. */
  record Databases(List<DataSourceInspector> writable, List<DataSourceInspector> replicas) {}

  private final Map<String, Dialect> dialectsByUrl = new ConcurrentHashMap<>();
  private final Map<DataSource, Optional<ShardCatalog>> shardCatalogs =
      Collections.synchronizedMap(new WeakHashMap<>());
  private final Set<String> excludedRoutes = ConcurrentHashMap.newKeySet();
  private final DataSourceInspector application;
  private final @Nullable DataSourceInspector lease;
  private final TableName table;
  private final CustomDialects customDialects;
  private final boolean mayRoute;

  DataSourceRegistry(JdbcSettings settings, @Nullable DataSourceInspector lease) {
    this.application = new DataSourceInspector(settings.dataSource());
    this.lease = lease;
    this.table = settings.table();
    this.customDialects = settings.customDialects();
    this.mayRoute = settings.routing() != null ? settings.routing() : application.mayRoute();
    excludedRoutes.addAll(settings.excludedRoutes());
  }

  DataSourceInspector getApplication() {
    return application;
  }

  /** Returns the DataSource that the application has named for leased calls, or null. */
  @Nullable DataSourceInspector getLeaseDatabase() {
    return lease;
  }

  /** Not cached, because an application can add and remove routes at run time. */
  List<DataSourceInspector> getDatabases() {
    List<DataSourceInspector> databases = new ArrayList<>(getApplicationDatabases());
    if (lease != null
        && databases.stream()
            .noneMatch(database -> database.getDataSource().equals(lease.getDataSource()))) {
      databases.add(lease);
    }
    return databases;
  }

  private List<DataSourceInspector> getApplicationDatabases() {
    List<DataSourceInspector> targets = application.getTargets();
    if (!mayRoute && !targets.isEmpty() && targets.getFirst().isDefaultRoute()) {
      targets = List.of(targets.getFirst()); // The others are declared to be copies of it.
    }
    return targets.stream()
        .filter(this::isIncluded)
        .flatMap(target ->
            findShardCatalog(target).map(target::getShards).orElse(List.of(target)).stream())
        .filter(this::isIncluded)
        .toList();
  }

  private boolean isIncluded(DataSourceInspector database) {
    return database.getRoute() == null || !excludedRoutes.contains(database.getRoute());
  }

  /** Returns true if the application's DataSource, or one of its routes, is ShardingSphere. */
  boolean hasShards() {
    return shardCatalogs.values().stream().anyMatch(Optional::isPresent);
  }

  /** Only a connection shows whether a pool has ShardingSphere's driver. */
  private Optional<ShardCatalog> findShardCatalog(DataSourceInspector database) {
    if (!DataSourceInspector.SHARDINGSPHERE_PRESENT) {
      return Optional.empty();
    }
    DataSource dataSource = database.getDataSource();
    if (!shardCatalogs.containsKey(dataSource)) {
      try (Connection connection = dataSource.getConnection()) {
        shardCatalogs.put(dataSource, ShardCatalog.find(connection));
      } catch (SQLException | RuntimeException e) {
        log.debug("{} provides no connection. Its next use reports the failure.", database, e);
      }
    }
    return shardCatalogs.getOrDefault(dataSource, Optional.empty());
  }

  /** Validates the table in each database, after creating it if {@code createTable} is true. */
  Databases initializeSchemas(boolean createTable) throws SQLException {
    Databases databases = new Databases(new ArrayList<>(), new ArrayList<>());
    boolean hasUnlistedRoutes = application.getTargets().isEmpty();
    for (DataSourceInspector database : getDatabases()) {
      hasUnlistedRoutes |= database.mayRoute();
      String alternative =
          database.isDefaultRoute()
              ? ""
              : " If no idempotent call has a transaction on this route, add '%s' to idempotency.jdbc.excluded-routes."
                  .formatted(database.getRoute());
      try {
        initializeSchema(database, createTable, databases);
      } catch (StoreConfigurationException e) {
        throw database.getRoute() == null
            ? e
            : new StoreConfigurationException(
                "On %s: %s".formatted(database.describeDatabase(), e.problem()),
                e.fix() + alternative,
                e);
      } catch (SQLException | RuntimeException e) {
        if (!mayRoute || !database.mayRoute()) {
          throw new SQLException(
              "Could not use %s: %s%s"
                  .formatted(database.describeDatabase(), e.getMessage(), alternative),
              e);
        }
        log.debug("{} provides no connection to a thread without a route", database, e);
      }
    }
    if (mayRoute && hasUnlistedRoutes) {
      log.warn(
          "The DataSource {} may route to databases that it does not list. Build a JdbcStore on"
              + " each of them to validate and purge its table. If it does not route, set"
              + " idempotency.jdbc.routing=false.",
          application);
    }
    return databases;
  }

  /** Returns the dialect with the session settings of the supplier's connections. */
  Dialect detectDialect(ConnectionSupplier supplier) throws SQLException {
    try (Connection connection = supplier.getConnection()) {
      return executeInAutoCommitMode(
          connection, _ -> Dialect.detect(connection, table, supplier, customDialects));
    }
  }

  /** Returns the dialect of a DataSource that does not route. */
  Dialect getDialect(DataSourceInspector database) throws SQLException {
    try (Connection connection = database.getDataSource().getConnection()) {
      return executeInAutoCommitMode(connection, this::getDialect);
    }
  }

  /** Queries the server only for the first connection with a URL. */
  Dialect getDialect(Connection connection) throws SQLException {
    return getDialect(connection, null);
  }

  private Dialect getDialect(Connection connection, @Nullable ConnectionSupplier supplier)
      throws SQLException {
    String url = String.valueOf(connection.getMetaData().getURL());
    Dialect dialect = dialectsByUrl.get(url);
    if (dialect == null) {
      dialect = Dialect.detect(connection, table, supplier, customDialects);
      dialectsByUrl.put(url, dialect);
    }
    return dialect;
  }

  /** Returns the largest outcome that each database known so far accepts. */
  int getMaxOutcomeBytes() {
    return dialectsByUrl.values().stream()
        .mapToInt(Dialect::getMaxOutcomeBytes)
        .min()
        .orElse(Integer.MAX_VALUE);
  }

  static <T> T executeInAutoCommitMode(Connection connection, SqlFunction<Connection, T> work)
      throws SQLException {
    boolean autoCommit = connection.getAutoCommit();
    connection.setAutoCommit(true);
    try {
      return work.apply(connection);
    } finally {
      connection.setAutoCommit(autoCommit);
    }
  }

  private void initializeSchema(DataSourceInspector database, boolean createTable, Databases result)
      throws SQLException {
    String route = database.getRoute();
    try (Connection connection = database.getDataSource().getConnection()) {
      executeInAutoCommitMode(
          connection,
          _ -> {
            Dialect dialect;
            try {
              dialect = getDialect(connection, database.getConnectionSupplier());
            } catch (StoreConfigurationException e) {
              if (route == null || database.isDefaultRoute()) {
                throw e;
              }
              log.info("Route '{}' gets no idempotency table: {}", route, e.problem());
              return excludedRoutes.add(route);
            }
            // A replica receives the table from its primary, and may not have it yet.
            if (route != null && dialect.isReadOnly(connection)) {
              return result.replicas().add(database);
            }
            new SchemaInitializer(table, dialect).initialize(connection, createTable);
            return route != null && result.writable().add(database);
          });
    }
  }
}
