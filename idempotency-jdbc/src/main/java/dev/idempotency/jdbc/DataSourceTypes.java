package dev.idempotency.jdbc;

import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.util.Arrays;
import java.util.Set;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.SpringProxy;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.BeanWrapperImpl;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.util.ClassUtils;

/**
 * The DataSource classes that are known not to route. They are matched by name, because their
 * libraries are optional.
 */
final class DataSourceTypes {

  /** False in an application that has only the R2DBC store. */
  static final boolean SPRING_JDBC_PRESENT =
      isPresent("org.springframework.jdbc.datasource.ConnectionHolder");

  private static final boolean AOP_PRESENT = isPresent("org.springframework.aop.framework.Advised");

  private static final Set<String> POOLS =
      Set.of(
          "com.alibaba.druid.pool.DruidDataSource",
          "com.mchange.v2.c3p0.ComboPooledDataSource",
          "com.zaxxer.hikari.HikariDataSource",
          "io.agroal.pool.DataSource",
          "oracle.ucp.jdbc.PoolDataSourceImpl",
          "org.apache.commons.dbcp2.BasicDataSource",
          "org.apache.ibatis.datasource.pooled.PooledDataSource",
          "org.apache.shardingsphere.driver.jdbc.core.datasource.ShardingSphereDataSource",
          "org.apache.shardingsphere.infra.datasource.pool.CatalogSwitchableDataSource",
          "org.apache.tomcat.dbcp.dbcp2.BasicDataSource",
          "org.apache.tomcat.jdbc.pool.DataSource",
          "org.h2.jdbcx.JdbcConnectionPool",
          "org.mariadb.jdbc.MariaDbPoolDataSource",
          "org.springframework.jdbc.datasource.SingleConnectionDataSource");

  private static final Set<String> UNPOOLED =
      Set.of(
          "com.mysql.cj.jdbc.MysqlDataSource",
          "org.h2.jdbcx.JdbcDataSource",
          "org.mariadb.jdbc.MariaDbDataSource",
          "org.postgresql.ds.PGSimpleDataSource",
          "org.springframework.jdbc.datasource.DriverManagerDataSource",
          "org.springframework.jdbc.datasource.SimpleDriverDataSource");

  private DataSourceTypes() {}

  /** Returns the outermost layer of {@code dataSource} that is not a transparent wrapper. */
  static DataSource removeTransparentWrappers(DataSource dataSource) {
    return getWrappedTarget(dataSource) instanceof DataSource target
        ? removeTransparentWrappers(target)
        : dataSource;
  }

  /** Returns true for a known pool, and for a subclass with no method that returns a connection. */
  static boolean isKnownPool(DataSource dataSource) {
    if (isAopProxy(dataSource)) {
      return false;
    }
    Class<?> type = dataSource.getClass();
    while (type != null && !POOLS.contains(type.getName())) {
      if (Arrays.stream(type.getDeclaredMethods())
          .anyMatch(method -> Connection.class.isAssignableFrom(method.getReturnType()))) {
        return false;
      }
      type = type.getSuperclass();
    }
    return type != null;
  }

  static boolean isUnpooled(DataSource dataSource) {
    return UNPOOLED.contains(dataSource.getClass().getName());
  }

  static boolean isPresent(String className) {
    return ClassUtils.isPresent(className, DataSourceTypes.class.getClassLoader());
  }

  /** Does not call {@code unwrap}, which also passes through layers that route. */
  private static @Nullable Object getWrappedTarget(DataSource wrapper) {
    if (isAopProxy(wrapper)) {
      return AopProxies.getTransparentTarget(wrapper);
    }
    if (Proxy.isProxyClass(wrapper.getClass())) {
      String handler = Proxy.getInvocationHandler(wrapper).getClass().getName();
      return handler.equals("net.ttddyy.dsproxy.proxy.jdk.DataSourceInvocationHandler")
          ? new BeanWrapperImpl(wrapper).getPropertyValue("target")
          : null;
    }
    return switch (wrapper.getClass().getName()) {
      case "org.springframework.jdbc.datasource.DelegatingDataSource",
          "org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy",
          "org.springframework.jdbc.datasource.TransactionAwareDataSourceProxy",
          "com.github.gavlyukovskiy.boot.jdbc.decorator.DecoratedDataSource" ->
          ((DelegatingDataSource) wrapper).getTargetDataSource();
      case "net.ttddyy.dsproxy.support.ProxyDataSource",
          "com.baomidou.dynamic.datasource.ds.ItemDataSource",
          "org.springframework.jdbc.datasource.embedded.EmbeddedDatabaseFactory$EmbeddedDataSourceProxy" ->
          new DirectFieldAccessor(wrapper).getPropertyValue("dataSource");
      case "com.p6spy.engine.spy.P6DataSource" ->
          new DirectFieldAccessor(wrapper).getPropertyValue("realDataSource");
      default -> null;
    };
  }

  private static boolean isAopProxy(DataSource dataSource) {
    return AOP_PRESENT && AopProxies.isProxy(dataSource);
  }

  /** Loaded only if spring-aop is present. */
  private static final class AopProxies {

    static boolean isProxy(DataSource dataSource) {
      return dataSource instanceof SpringProxy;
    }

    /** Application advice can switch the schema, and a dynamic target source the database. */
    static @Nullable Object getTransparentTarget(DataSource proxy) {
      return proxy instanceof Advised advised
              && Arrays.stream(advised.getAdvisors())
                  .allMatch(advisor -> isTransparentAdvice(advisor.getAdvice().getClass()))
          ? AopProxyUtils.getSingletonTarget(proxy)
          : null;
    }

    private static boolean isTransparentAdvice(Class<?> adviceType) {
      return Stream.of(
              "net.ttddyy.",
              "com.github.gavlyukovskiy.",
              "org.springframework.aop.interceptor.",
              "org.springframework.dao.support.")
          .anyMatch(adviceType.getName()::startsWith);
    }
  }
}
