package dev.idempotency.jdbc;

import static java.util.Objects.requireNonNull;

import com.baomidou.dynamic.datasource.DynamicRoutingDataSource;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.TreeMap;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** A DataSource that selects one of several others by a key on the calling thread. */
sealed interface Router {

  boolean DYNAMIC_DATASOURCE_PRESENT =
      DataSourceTypes.isPresent("com.baomidou.dynamic.datasource.DynamicRoutingDataSource");

  /** Returns null unless {@code dataSource} itself is a supported router. */
  static @Nullable Router from(@Nullable DataSource dataSource) {
    if (DataSourceTypes.SPRING_JDBC_PRESENT
        && dataSource instanceof AbstractRoutingDataSource router) {
      return new SpringRouter(router);
    }
    return DYNAMIC_DATASOURCE_PRESENT && dataSource instanceof DynamicRoutingDataSource router
        ? new DynamicRouter(router)
        : null;
  }

  /** Returns the targets by lookup key. An application can change them at run time. */
  Map<?, DataSource> getRoutes();

  @Nullable DataSource getDefaultTarget();

  /** Returns the target of the calling thread, or throws as {@code getConnection} would. */
  DataSource determineTarget();

  /** Returns false if a subclass selects its target by anything but the lookup key. */
  boolean selectsByKey();

  /** Returns true if a subclass may change the connections of its targets. */
  boolean overridesGetConnection();

  /** Returns the targets in the order of their keys' text, which is the same on each instance. */
  default Map<String, DataSource> getRoutesByName() {
    Map<String, DataSource> routes = new TreeMap<>();
    getRoutes().forEach((key, target) -> routes.put(String.valueOf(key), target));
    return routes;
  }

  private static Method findAccessibleMethod(Class<?> type, String name) {
    Method method = requireNonNull(ReflectionUtils.findMethod(type, name));
    ReflectionUtils.makeAccessible(method);
    return method;
  }

  private static boolean isOverridden(DataSource router, String methodName, Class<?> baseType) {
    Method method = ReflectionUtils.findMethod(ClassUtils.getUserClass(router), methodName);
    return !requireNonNull(method).getDeclaringClass().isAssignableFrom(baseType);
  }

  record SpringRouter(AbstractRoutingDataSource router) implements Router {

    private static final Method DETERMINE_TARGET =
        findAccessibleMethod(AbstractRoutingDataSource.class, "determineTargetDataSource");

    @Override
    public Map<?, DataSource> getRoutes() {
      try {
        return router.getResolvedDataSources();
      } catch (IllegalStateException _) {
        return Map.of(); // A subclass that overrides determineTargetDataSource needs no map.
      }
    }

    @Override
    public @Nullable DataSource getDefaultTarget() {
      return router.getResolvedDefaultDataSource();
    }

    @Override
    public DataSource determineTarget() {
      return (DataSource) requireNonNull(ReflectionUtils.invokeMethod(DETERMINE_TARGET, router));
    }

    @Override
    public boolean selectsByKey() {
      return !isOverridden(router, DETERMINE_TARGET.getName(), AbstractRoutingDataSource.class);
    }

    @Override
    public boolean overridesGetConnection() {
      return isOverridden(router, "getConnection", AbstractRoutingDataSource.class);
    }
  }

  /** Loaded only if dynamic-datasource is present. */
  record DynamicRouter(DynamicRoutingDataSource router) implements Router {

    private static final Method GET_PRIMARY =
        findAccessibleMethod(DynamicRoutingDataSource.class, "getPrimary");

    @Override
    public Map<?, DataSource> getRoutes() {
      return router.getDataSources();
    }

    /** Null if the primary is a group, whose members are selected in turn. */
    @Override
    public @Nullable DataSource getDefaultTarget() {
      return router
          .getDataSources()
          .get((String) ReflectionUtils.invokeMethod(GET_PRIMARY, router));
    }

    @Override
    public DataSource determineTarget() {
      return router.determineDataSource();
    }

    @Override
    public boolean selectsByKey() {
      return !isOverridden(router, "determineDataSource", DynamicRoutingDataSource.class);
    }

    @Override
    public boolean overridesGetConnection() {
      return isOverridden(router, "getConnection", DynamicRoutingDataSource.class);
    }
  }
}
