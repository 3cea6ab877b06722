package dev.idempotency.jdbc;

import com.alibaba.druid.pool.DruidDataSource;
import com.baomidou.dynamic.datasource.DynamicRoutingDataSource;
import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;
import org.springframework.jdbc.datasource.SimpleDriverDataSource;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;
import org.springframework.util.ClassUtils;

/** Determines whether a DataSource may route, and how to connect without using its pool. */
final class DataSourceInspector {

  static final boolean HIKARI_PRESENT =
      DataSourceTypes.isPresent("com.zaxxer.hikari.HikariDataSource");
  static final boolean SHARDINGSPHERE_PRESENT =
      DataSourceTypes.isPresent("org.apache.shardingsphere.driver.ShardingSphereDriver");
  private static final boolean DRUID_PRESENT =
      DataSourceTypes.isPresent("com.alibaba.druid.pool.DruidDataSource");

  private final DataSource wrappedDataSource;
  private final DataSource dataSource;
  private final @Nullable String route;
  private final boolean defaultRoute;
  private final @Nullable String catalog;
  private final boolean knownNonRouting;

  DataSourceInspector(DataSource dataSource) {
    this(dataSource, null, true, null);
  }

  private DataSourceInspector(
      DataSource dataSource,
      @Nullable String route,
      boolean defaultRoute,
      @Nullable String catalog) {
    this.wrappedDataSource = dataSource;
    this.dataSource = DataSourceTypes.removeTransparentWrappers(dataSource);
    this.route = route;
    this.catalog = catalog;
    this.defaultRoute = defaultRoute;
    this.knownNonRouting =
        DataSourceTypes.isUnpooled(this.dataSource) || DataSourceTypes.isKnownPool(this.dataSource);
  }

  /** Returns the DataSource without its transparent wrappers. */
  DataSource getDataSource() {
    return dataSource;
  }

  /** Returns the DataSource with its wrappers, as its router has it. */
  DataSource getWrappedDataSource() {
    return wrappedDataSource;
  }

  /** Returns true if a thread without a lookup key uses this DataSource. */
  boolean isDefaultRoute() {
    return defaultRoute;
  }

  /** Returns true unless the DataSource is known to give every thread the same database. */
  boolean mayRoute() {
    return !knownNonRouting;
  }

  /** Returns the lookup key of this DataSource in its router, or null if it has no router. */
  @Nullable String getRoute() {
    return route;
  }

  /** Returns "the database" or the name of the route, for messages. */
  String describeDatabase() {
    return route == null ? "the database" : "route '" + route + "'";
  }

  /** Returns the router that this DataSource is or wraps, or null. */
  @Nullable Router findRouter() {
    Router router = Router.from(dataSource);
    if (router != null || knownNonRouting || !DataSourceTypes.SPRING_JDBC_PRESENT) {
      return router;
    }
    if (Router.DYNAMIC_DATASOURCE_PRESENT) {
      router = Router.from(unwrap(DynamicRoutingDataSource.class));
    }
    return router != null ? router : Router.from(unwrap(AbstractRoutingDataSource.class));
  }

  /** Returns the current targets of a router, the default one first, or else this DataSource. */
  @SuppressWarnings("ReferenceEquality") // Wrappers may forward equals to a common target.
  List<DataSourceInspector> getTargets() {
    Router router = findRouter();
    if (router == null) {
      return List.of(this);
    }
    DataSource defaultTarget = router.getDefaultTarget();
    Map<DataSource, String> routes = new LinkedHashMap<>();
    if (defaultTarget != null) {
      routes.put(defaultTarget, "default");
    }
    router.getRoutesByName().forEach((name, target) -> routes.put(target, name));
    List<DataSourceInspector> targets = new ArrayList<>();
    routes.forEach((target, name) ->
        targets.addAll(
            new DataSourceInspector(target, name, defaultRoute && target == defaultTarget, null)
                .getTargets()));
    return List.copyOf(targets);
  }

  /** Returns the physical databases of this ShardingSphere DataSource. The first is the default. */
  List<DataSourceInspector> getShards(ShardCatalog shardCatalog) {
    List<DataSourceInspector> shards = new ArrayList<>();
    shardCatalog
        .getShards()
        .forEach((name, shard) ->
            shards.add(
                new DataSourceInspector(
                    shard.dataSource(),
                    route == null ? name : route + "/" + name,
                    defaultRoute && shards.isEmpty(),
                    shard.catalog())));
    return shards;
  }

  /** Returns true for a router that only selects by its lookup key, and only among known pools. */
  boolean listsAllTargets() {
    Router router = Router.from(dataSource);
    return router != null
        && router.selectsByKey()
        && !router.overridesGetConnection()
        && Stream.concat(
                Stream.ofNullable(router.getDefaultTarget()), router.getRoutes().values().stream())
            .noneMatch(target -> new DataSourceInspector(target).mayRoute());
  }

  /** Follows the routers for the calling thread, until a layer that is no supported router. */
  DataSourceInspector determineTarget() {
    Router router = Router.from(dataSource);
    return router == null || router.overridesGetConnection()
        ? this
        : new DataSourceInspector(router.determineTarget()).determineTarget();
  }

  /** Returns the target of the LazyConnectionDataSourceProxy among the layers, or null. */
  @Nullable DataSourceInspector findLazyTarget() {
    LazyConnectionDataSourceProxy lazy =
        unwrap(wrappedDataSource, LazyConnectionDataSourceProxy.class);
    DataSource target = lazy == null ? null : lazy.getTargetDataSource();
    return target == null ? null : new DataSourceInspector(target);
  }

  /**
   * Returns a supplier of physical connections with the settings of the pool. If {@link #mayRoute},
   * the supplier bypasses unknown layers, so the caller must verify that it reaches the same table.
   */
  Optional<ConnectionSupplier> findUnpooledSupplier() {
    if (DataSourceTypes.isUnpooled(dataSource)) {
      return Optional.of(dataSource::getConnection);
    }
    HikariDataSource hikari = HIKARI_PRESENT ? unwrap(HikariDataSource.class) : null;
    if (hikari != null) {
      return Optional.of(new HikariConnectionSupplier(hikari));
    }
    DruidDataSource druid = DRUID_PRESENT ? unwrap(DruidDataSource.class) : null;
    if (druid != null) {
      return Optional.of(() -> druid.createPhysicalConnection().getPhysicalConnection());
    }
    return Optional.<DataSource>ofNullable(unwrap(DriverManagerDataSource.class))
        .or(() -> Optional.ofNullable(unwrap(SimpleDriverDataSource.class)))
        .filter(DataSourceTypes::isUnpooled)
        .map(driver -> driver::getConnection);
  }

  /** Returns a supplier that bypasses the pool if that is safe, and otherwise uses it. */
  ConnectionSupplier getConnectionSupplier() {
    ConnectionSupplier pooled = dataSource::getConnection;
    ConnectionSupplier supplier = knownNonRouting ? findUnpooledSupplier().orElse(pooled) : pooled;
    return catalog == null ? supplier : () -> selectCatalog(supplier.getConnection(), catalog);
  }

  /** Shards on one server can share a pool, and differ only in their catalog. */
  private static Connection selectCatalog(Connection connection, String catalog)
      throws SQLException {
    try {
      connection.setCatalog(catalog);
      return connection;
    } catch (SQLException | RuntimeException e) {
      ConnectionSupplier.closeQuietly(connection);
      throw e;
    }
  }

  @Override
  public String toString() {
    return ClassUtils.getUserClass(dataSource).getName();
  }

  private <T> @Nullable T unwrap(Class<T> type) {
    return unwrap(dataSource, type);
  }

  private static <T> @Nullable T unwrap(DataSource dataSource, Class<T> type) {
    try {
      return dataSource.isWrapperFor(type) ? dataSource.unwrap(type) : null;
    } catch (SQLException | RuntimeException _) {
      return null; // A router throws if the current thread has no route.
    }
  }
}
