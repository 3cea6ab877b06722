package dev.idempotency.jdbc;

import dev.idempotency.spi.PermanentStoreException;
import dev.idempotency.spi.StoreCapabilities;
import dev.idempotency.spi.StoreConfigurationException;
import dev.idempotency.spi.TransactionalStore;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.util.function.SingletonSupplier;

/** Validates the databases at start-up, and creates and closes the parts of a {@link JdbcStore}. */
final class JdbcStoreComponents implements AutoCloseable {

  /**
   * The connections for requests outside the engine's concurrency limit: two large outcomes, two
   * retries of locked claims, one retry of completions, and one renewal.
   */
  private static final int RESERVED_CONNECTIONS = 6;

  /** Start-up and purges can be slow on a busy database, and no call waits for them. */
  private static final Duration MIN_MAINTENANCE_TIMEOUT = Duration.ofSeconds(5);

  /** The values of a {@link JdbcStore.Builder}. */
  record JdbcSettings(
      DataSource dataSource,
      TableName table,
      CustomDialects customDialects,
      Duration timeout,
      @Nullable DataSource leaseDataSource,
      int leasePoolSize,
      @Nullable Boolean routing,
      Set<String> excludedRoutes,
      boolean routeHashed,
      boolean createTable,
      boolean allowDataLoss,
      Duration purgeInterval,
      @Nullable Object meterRegistry) {}

  final JdbcSettings settings;
  final RouteTopology topology;
  final StoreCapabilities capabilities;
  final @Nullable AutoCommitOperations autoCommitOperations;
  final ExpiredRecordPurger purger;
  final ApplicationMarker marker;

  private final SqlFunction<Connection, JdbcTransactionState> createState;

  /** Created on first use, because it needs spring-jdbc. */
  private final SingletonSupplier<TransactionalSessionFactory> sessionFactory;

  /** Null if the DataSource is no router and does not route. */
  private final @Nullable RouteGuard routeGuard;

  /** Null unless ShardingSphere may be behind the DataSource. */
  private final @Nullable ShardSessionFactory shardSessionFactory;

  private final JdbcExecutors executors;
  private final StatementTimeoutMonitor monitor;
  private final DataSourceInspector application;

  JdbcStoreComponents(JdbcSettings settings, JdbcExecutors executors) throws SQLException {
    this.settings = settings;
    this.executors = executors;
    monitor = new StatementTimeoutMonitor(executors, settings.customDialects);
    Duration maintenanceTimeout =
        settings.timeout.compareTo(MIN_MAINTENANCE_TIMEOUT) > 0
            ? settings.timeout
            : MIN_MAINTENANCE_TIMEOUT;

    DataSourceRegistry registry =
        new DataSourceRegistry(settings, inspectLeaseDataSource(settings));
    application = registry.getApplication();
    SameTableVerifier verifier = new SameTableVerifier(registry, maintenanceTimeout, monitor);
    topology =
        new RouteTopology(
            settings, registry, registry.initializeSchemas(settings.createTable), verifier);
    DataSourceInspector lease = topology.findLeaseDatabase().orElse(null);
    boolean routing = topology.isRouting() || topology.hasKnownRoutes();
    Dialect dialect = routing ? null : registry.getDialect(application);

    ConnectionSupplier leaseSupplier =
        lease != null
            ? lease.getConnectionSupplier()
            : routing ? null : application.findUnpooledSupplier().orElse(null);
    if (leaseSupplier != null && !routing && (lease != null || application.mayRoute())) {
      verifier.verify(application.getDataSource()::getConnection, leaseSupplier);
    }
    Dialect leaseDialect =
        lease != null ? registry.detectDialect(lease.getConnectionSupplier()) : dialect;
    AutoCommitOperations operations =
        leaseSupplier == null || leaseDialect == null
            ? null
            : new AutoCommitOperations(
                leaseDialect,
                createConnections("lease", settings.leasePoolSize - 1, leaseSupplier),
                createConnections("renewal", 1, leaseSupplier));
    autoCommitOperations = operations;

    // Each route has its own table, and may be another kind of database.
    createState =
        dialect == null
            ? connection ->
                new JdbcTransactionState(
                    registry.getDialect(connection), topology.isRouting() ? null : operations)
            : _ -> new JdbcTransactionState(dialect, operations);
    sessionFactory =
        SingletonSupplier.of(() ->
            new TransactionalSessionFactory(
                settings.dataSource, createState, settings.timeout, monitor));
    routeGuard = routing ? new RouteGuard(application, topology) : null;
    shardSessionFactory =
        routing && DataSourceInspector.SHARDINGSPHERE_PRESENT
            ? new ShardSessionFactory(sessionFactory.obtain(), settings.table)
            : null;
    capabilities =
        new StoreCapabilities(
            StoreCapabilities.BATCHED.maxBatchSize(),
            Math.max(1, settings.leasePoolSize - RESERVED_CONNECTIONS),
            registry.getMaxOutcomeBytes());
    marker = new ApplicationMarker(registry, maintenanceTimeout, monitor);
    purger = new ExpiredRecordPurger(registry, maintenanceTimeout, executors, monitor);
    if (!settings.purgeInterval.isZero()) {
      purger.scheduleRuns(settings.purgeInterval);
    }
  }

  Optional<TransactionalStore.Session> joinTransaction() {
    return routeGuard == null
        ? sessionFactory.obtain().joinTransaction()
        : sessionFactory
            .obtain()
            .findConnectionHolder()
            .map(holder -> routeGuard.decorate(createRoutedSession(holder), holder));
  }

  TransactionalStore.Session joinTransaction(Connection connection) throws SQLException {
    if (routeGuard != null) {
      throw new IllegalStateException(
          "JdbcStore.join(Connection) cannot check the route of a connection. Use a DataSource that does not route.");
    }
    return new JdbcSession(
        new JdbcSession.OpenConnection(connection, createState.apply(connection)),
        settings.timeout,
        monitor);
  }

  private TransactionalStore.Session createRoutedSession(ConnectionHolder holder) {
    return shardSessionFactory == null
        ? sessionFactory.obtain().createSession(holder)
        : shardSessionFactory.createSession(holder);
  }

  void enforceCurrentRoute() {
    if (routeGuard != null) {
      sessionFactory.obtain().findConnectionHolder().ifPresent(routeGuard::enforceCurrentRoute);
    }
  }

  AutoCommitOperations requireAutoCommitOperations() {
    if (autoCommitOperations == null) {
      throw new PermanentStoreException(getLeaseUnsupportedReason().orElseThrow(), null);
    }
    return autoCommitOperations;
  }

  Optional<String> getLeaseUnsupportedReason() {
    if (autoCommitOperations != null) {
      return Optional.empty();
    }
    boolean routing = topology.isRouting();
    String problem = routing ? "may route by thread" : "is not HikariCP, Druid or unpooled";
    String alternative =
        routing && application.findRouter() == null
            ? " If the DataSource does not route, set idempotency.jdbc.routing=false."
            : "";
    return Optional.of(
        "Leased calls need connections of their own, but the DataSource %s %s. Set idempotency.jdbc.lease-data-source to the name of a DataSource bean for them.%s"
            .formatted(application, problem, alternative));
  }

  @Override
  public void close() {
    purger.close();
    if (autoCommitOperations != null) {
      autoCommitOperations.close();
    }
    executors.close();
  }

  private LeaseConnections createConnections(String name, int size, ConnectionSupplier supplier) {
    return new LeaseConnections(
        "idempotency-" + name,
        size,
        supplier,
        settings.timeout,
        executors,
        monitor,
        settings.meterRegistry);
  }

  private static @Nullable DataSourceInspector inspectLeaseDataSource(JdbcSettings settings) {
    if (settings.leaseDataSource == null) {
      return null;
    }
    DataSourceInspector lease = new DataSourceInspector(settings.leaseDataSource);
    if (lease.mayRoute() && !Boolean.FALSE.equals(settings.routing)) {
      throw new StoreConfigurationException(
          "The DataSource for leased calls is a %s, which may route by thread.".formatted(lease),
          "Set idempotency.jdbc.lease-data-source to a plain pool. If no DataSource of the store"
              + " routes, set idempotency.jdbc.routing=false.",
          null);
    }
    return lease;
  }
}
