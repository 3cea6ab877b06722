package dev.idempotency.spring.internal.identity;

import dev.idempotency.jdbc.JdbcStore;
import dev.idempotency.spring.internal.async.TypeNames;
import java.lang.reflect.Method;
import java.sql.SQLException;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Reads the route that a DataSource selects for the current thread. */
final class DataSourceRoutes {

  private static final String DYNAMIC_ROUTER =
      "com.baomidou.dynamic.datasource.DynamicRoutingDataSource";
  private static final String DYNAMIC_CONTEXT =
      "com.baomidou.dynamic.datasource.toolkit.DynamicDataSourceContextHolder";

  private DataSourceRoutes() {}

  /** Returns the AbstractRoutingDataSource or dynamic-datasource router behind any wrappers. */
  static @Nullable DataSource findRouter(DataSource dataSource) {
    DataSource router = unwrap(dataSource, AbstractRoutingDataSource.class);
    if (router == null && Libraries.isPresent(DYNAMIC_ROUTER)) {
      router = unwrap(dataSource, Libraries.resolveClass(DYNAMIC_ROUTER));
    }
    return router;
  }

  static BoundaryDetector createDetector(String beanName, DataSource router) {
    return new BoundaryDetector(
        "route:" + beanName,
        router instanceof AbstractRoutingDataSource spring
            ? createLookupKeyReader(spring)
            : createDynamicKeyReader(router));
  }

  /** Whether {@code dataSource} may route by anything other than the key that a detector reads. */
  static boolean hasUnreadableRoute(DataSource dataSource) {
    if (!JdbcStore.mayRoute(dataSource)) {
      return false;
    }
    DataSource target = JdbcStore.unwrapTransparent(dataSource);
    if (target instanceof AbstractRoutingDataSource router) {
      return overridesRouting(router, "determineTargetDataSource") || hasRoutingTarget(router);
    }
    return !TypeNames.isAny(target.getClass(), Set.of(DYNAMIC_ROUTER))
        || overridesRouting(target, "determineDataSource");
  }

  private static boolean hasRoutingTarget(AbstractRoutingDataSource router) {
    try {
      return Stream.concat(
              Stream.ofNullable(router.getResolvedDefaultDataSource()),
              router.getResolvedDataSources().values().stream())
          .anyMatch(JdbcStore::mayRoute);
    } catch (IllegalStateException _) {
      return true; // The router is not initialized, so its targets are unknown.
    }
  }

  private static Supplier<@Nullable Object> createLookupKeyReader(
      AbstractRoutingDataSource router) {
    Supplier<@Nullable Object> lookupKey = Getters.bindGetter(router, "determineCurrentLookupKey");
    if (overridesRouting(router, "determineTargetDataSource")) {
      return lookupKey;
    }
    return () -> {
      Object key = lookupKey.get();
      return key == null || isDefaultRoute(router, key) ? null : key;
    };
  }

  @SuppressWarnings("ReferenceEquality") // Wrappers may forward equals to a common target.
  private static boolean isDefaultRoute(AbstractRoutingDataSource router, Object key) {
    DataSource target = router.getResolvedDataSources().get(key);
    return target != null && target == router.getResolvedDefaultDataSource();
  }

  private static Supplier<@Nullable Object> createDynamicKeyReader(DataSource router) {
    Method peek = Getters.findGetter(Libraries.resolveClass(DYNAMIC_CONTEXT), "peek");
    Supplier<@Nullable Object> primaryKey = Getters.bindGetter(router, "getPrimary");
    return () -> {
      Object key = ReflectionUtils.invokeMethod(peek, null);
      return key == null || key.equals("") || key.equals(primaryKey.get()) ? null : key;
    };
  }

  /** Whether {@code router} may change the connections of its targets. */
  static boolean overridesConnection(DataSource router) {
    return overridesMethod(router, "getConnection");
  }

  private static boolean overridesRouting(DataSource router, String selectorMethod) {
    return overridesMethod(router, selectorMethod) || overridesConnection(router);
  }

  private static boolean overridesMethod(DataSource router, String methodName) {
    String owner =
        Getters.findGetter(ClassUtils.getUserClass(router), methodName)
            .getDeclaringClass()
            .getName();
    return !owner.startsWith("org.springframework.jdbc.") && !owner.startsWith("com.baomidou.");
  }

  private static @Nullable DataSource unwrap(DataSource dataSource, Class<?> type) {
    try {
      Object unwrapped =
          type.isInstance(dataSource) || !dataSource.isWrapperFor(type)
              ? dataSource
              : dataSource.unwrap(type);
      // A proxy does not forward protected methods reliably, and has none of the target's fields.
      Object target =
          Objects.requireNonNullElse(AopProxyUtils.getSingletonTarget(unwrapped), unwrapped);
      return type.isInstance(target) ? (DataSource) target : null;
    } catch (SQLException | RuntimeException _) {
      return null; // A router asks its current target, and may have none on this thread.
    }
  }
}
