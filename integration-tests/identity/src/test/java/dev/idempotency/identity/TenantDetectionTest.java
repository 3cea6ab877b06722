package dev.idempotency.identity;

import static dev.idempotency.identity.TestApplication.assertConfigurationError;
import static dev.idempotency.identity.TestApplication.assertMismatch;
import static dev.idempotency.identity.TestApplication.createDatabaseUrl;
import static dev.idempotency.identity.TestApplication.createUniqueId;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import com.baomidou.dynamic.datasource.DynamicRoutingDataSource;
import com.baomidou.dynamic.datasource.toolkit.DynamicDataSourceContextHolder;
import com.baomidou.mybatisplus.core.MybatisConfiguration;
import com.baomidou.mybatisplus.core.MybatisSqlSessionFactoryBuilder;
import com.baomidou.mybatisplus.extension.plugins.MybatisPlusInterceptor;
import com.baomidou.mybatisplus.extension.plugins.inner.TenantLineInnerInterceptor;
import com.zaxxer.hikari.HikariDataSource;
import dev.idempotency.Idempotency;
import dev.idempotency.Idempotent;
import dev.idempotency.Operation;
import dev.idempotency.TenantResolver;
import dev.idempotency.spring.IdempotencyAutoConfiguration;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.Id;
import jakarta.persistence.PersistenceContext;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import javax.sql.DataSource;
import net.sf.jsqlparser.expression.StringValue;
import org.apache.ibatis.annotations.Insert;
import org.apache.ibatis.mapping.Environment;
import org.apache.ibatis.session.SqlSession;
import org.apache.ibatis.session.SqlSessionFactory;
import org.apache.ibatis.transaction.jdbc.JdbcTransactionFactory;
import org.hibernate.annotations.TenantId;
import org.hibernate.context.spi.CurrentTenantIdentifierResolver;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;
import org.springframework.r2dbc.connection.lookup.AbstractRoutingConnectionFactory;
import org.springframework.transaction.annotation.Transactional;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Tenants from a TenantResolver, persistence libraries and routing DataSources. */
class TenantDetectionTest {

  private static final ThreadLocal<String> TENANT = new ThreadLocal<>();

  private final String key = createUniqueId();

  @AfterEach
  void clearTenant() {
    TENANT.remove();
    DynamicDataSourceContextHolder.clear();
  }

  @Entity(name = "Invoice")
  static class Invoice {
    @Id String id = createUniqueId();
    @TenantId String tenant;
  }

  public static class HibernateTenantResolver implements CurrentTenantIdentifierResolver<String> {
    @Override
    public String resolveCurrentTenantIdentifier() {
      return Objects.requireNonNullElse(TENANT.get(), "public");
    }

    @Override
    public boolean validateExistingCurrentSessions() {
      return false;
    }
  }

  static class InvoiceService {
    @PersistenceContext EntityManager entityManager;

    @Idempotent(key = "#key")
    @Transactional
    public String createInvoice(String key) {
      Invoice invoice = new Invoice();
      entityManager.persist(invoice);
      return invoice.id;
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"jdbc", "redis", "memory"})
  void hibernateTenantIsBoundary(String store) {
    try (TestApplication application =
        TestApplication.start(
            store,
            List.of(InvoiceService.class, OrderService.class),
            "spring.autoconfigure.exclude=",
            "spring.jpa.hibernate.ddl-auto=update",
            "spring.jpa.properties.hibernate.tenant_identifier_resolver="
                + HibernateTenantResolver.class.getName())) {
      InvoiceService invoices = application.getBean(InvoiceService.class);

      assertTenantsAreSeparated(TENANT::set, () -> invoices.createInvoice(key));
      assertThat(
              application
                  .getBean(JdbcTemplate.class)
                  .queryForList("SELECT tenant FROM invoice", String.class))
          .containsExactly("a");

      OrderService orders = application.getBean(OrderService.class);
      assertTenantsAreSeparated(TENANT::set, () -> orders.placeSharedOrder(key));
      String global = orders.placeGlobalOrder(key);
      TENANT.set("c");
      assertThat(orders.placeGlobalOrder(key)).isEqualTo(global);
    }
  }

  interface NoteMapper {
    @Insert("INSERT INTO note (id) VALUES (#{id})")
    void insertNote(String id);
  }

  static class MyBatisPlusConfiguration {
    @Bean
    static SqlSessionFactory sqlSessionFactory(DataSource dataSource) {
      new JdbcTemplate(dataSource)
          .execute("CREATE TABLE note (id VARCHAR(40), tenant_id VARCHAR(9))");
      MybatisPlusInterceptor plugin = new MybatisPlusInterceptor();
      plugin.addInnerInterceptor(
          new TenantLineInnerInterceptor(() -> new StringValue(requireNonNull(TENANT.get()))));
      MybatisConfiguration configuration =
          new MybatisConfiguration(
              new Environment("test", new JdbcTransactionFactory(), dataSource));
      configuration.addInterceptor(plugin);
      configuration.addMapper(NoteMapper.class);
      return new MybatisSqlSessionFactoryBuilder().build(configuration);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"jdbc", "redis", "memory"})
  void myBatisPlusTenantIsBoundary(String store) {
    try (TestApplication application =
        TestApplication.start(store, List.of(MyBatisPlusConfiguration.class))) {
      Operation<String> operation =
          application.getBean(Idempotency.class).operation("notes", String.class);
      Supplier<String> insertNote =
          () -> {
            try (SqlSession session =
                application.getBean(SqlSessionFactory.class).openSession(true)) {
              session.getMapper(NoteMapper.class).insertNote(key);
              return createUniqueId();
            }
          };

      assertTenantsAreSeparated(TENANT::set, () -> operation.execute(key, 1, insertNote::get));
      assertThat(
              application
                  .getBean(JdbcTemplate.class)
                  .queryForList("SELECT tenant_id FROM note", String.class))
          .containsExactly("a");

      TENANT.remove(); // The tenant handler now throws.
      assertThat(operation.execute(createUniqueId(), 1, () -> "no tenant")).isEqualTo("no tenant");
    }
  }

  static class RouterConfiguration {
    @Bean
    static DataSource dataSource() {
      AbstractRoutingDataSource router =
          new AbstractRoutingDataSource() {
            @Override
            protected Object determineCurrentLookupKey() {
              return TENANT.get();
            }
          };
      DataSource primary = createDataSource();
      router.setDefaultTargetDataSource(primary);
      router.setTargetDataSources(
          Map.of("master", primary, "a", createDataSource(), "b", createDataSource()));
      router.afterPropertiesSet();
      return new LazyConnectionDataSourceProxy(router);
    }
  }

  static class DynamicDataSourceConfiguration {
    @Bean
    static DataSource dataSource() {
      return new DynamicRoutingDataSource(
          List.of(() ->
              Map.of(
                  "master", createDataSource(), "a", createDataSource(), "b", createDataSource())));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"redis", "memory"})
  void lookupKeyIsBoundary(String store) {
    assertRoutesAreSeparated(store, RouterConfiguration.class, TENANT::set);
  }

  @ParameterizedTest
  @ValueSource(strings = {"redis", "memory"})
  void dynamicDataSourceKeyIsBoundary(String store) {
    assertRoutesAreSeparated(
        store, DynamicDataSourceConfiguration.class, DynamicDataSourceContextHolder::push);
  }

  private void assertRoutesAreSeparated(
      String store, Class<?> configuration, Consumer<String> setRoute) {
    try (TestApplication application =
        TestApplication.start(store, List.of(configuration, OrderService.class))) {
      OrderService orders = application.getBean(OrderService.class);
      String defaultRouteKey = createUniqueId();
      String result = orders.placeOrder(defaultRouteKey);
      setRoute.accept("master");
      assertThat(orders.placeOrder(defaultRouteKey)).isEqualTo(result);

      assertTenantsAreSeparated(setRoute, () -> orders.placeOrder(key));
      assertMismatch(() -> orders.placeOrder(defaultRouteKey));
    }
  }

  static class SchemaPerTenantConfiguration {
    @Bean
    static DataSource dataSource() {
      return new DelegatingDataSource(RouterConfiguration.dataSource()) {
        @Override
        public Connection getConnection() throws SQLException {
          Connection connection = super.getConnection();
          connection.setSchema(Objects.requireNonNullElse(TENANT.get(), "PUBLIC"));
          return connection;
        }
      };
    }
  }

  static class ScopedService {
    @Idempotent(key = "#key", scope = "#tenant")
    public void runScoped(String tenant, String key) {}

    @Idempotent(key = "#key", shared = true)
    public void runShared(String key) {}
  }

  @ParameterizedTest
  @ValueSource(strings = {"redis", "memory"})
  void unreadableRouteStopsStartup(String store) {
    assertConfigurationError(
        () ->
            TestApplication.start(
                    store, List.of(SchemaPerTenantConfiguration.class, OrderService.class))
                .close(),
        "OrderService.",
        "'dataSource'",
        "TenantResolver",
        "scope",
        "shared",
        "idempotency.jdbc.routing=false");
  }

  static class SeparateTableConfiguration {
    @Bean
    static HikariDataSource tableDataSource() {
      HikariDataSource pool = new HikariDataSource();
      pool.setJdbcUrl(createDatabaseUrl());
      return pool;
    }
  }

  @Test
  void unreadableRouteStopsStartupIfTableIsOnAnotherDataSource() {
    assertConfigurationError(
        () ->
            TestApplication.start(
                    "jdbc",
                    List.of(
                        SchemaPerTenantConfiguration.class,
                        SeparateTableConfiguration.class,
                        OrderService.class),
                    "idempotency.jdbc.data-source=tableDataSource")
                .close(),
        "OrderService.",
        "'dataSource'",
        "TenantResolver");
  }

  static class RowLevelSecurityConfiguration {
    @Bean
    static DataSource dataSource() {
      return new DelegatingDataSource(createDataSource()) {
        @Override
        public Connection getConnection() throws SQLException {
          Connection connection = super.getConnection();
          try (PreparedStatement statement = connection.prepareStatement("SET @tenant = ?")) {
            statement.setString(1, TENANT.get());
            statement.execute();
          }
          return connection;
        }
      };
    }
  }

  static class TransactionalService {
    @Idempotent(key = "#key")
    @Transactional
    public void run(String key) {}
  }

  @Test
  void unknownWrapperStopsStartupSinceTenantsMayShareTable() {
    List<Class<?>> beans = List.of(RowLevelSecurityConfiguration.class, TransactionalService.class);

    assertConfigurationError(
        () -> TestApplication.start("jdbc", beans).close(),
        "TransactionalService.",
        "'dataSource'",
        "idempotency.jdbc.routing=true");
    TestApplication.start("jdbc", beans, "idempotency.jdbc.routing=true").close();
  }

  @Test
  void lookupKeyOfRouterInParentContextIsBoundary() {
    try (AnnotationConfigApplicationContext parent =
            new AnnotationConfigApplicationContext(RouterConfiguration.class);
        ConfigurableApplicationContext child = startChildContext(parent)) {
      OrderService orders = child.getBean(OrderService.class);

      assertTenantsAreSeparated(TENANT::set, () -> orders.placeOrder(key));
    }
  }

  @ImportAutoConfiguration(IdempotencyAutoConfiguration.class)
  static class IdempotencyOnlyConfiguration {}

  static class R2dbcRouterConfiguration {
    @Bean
    static AbstractRoutingConnectionFactory connectionFactory() {
      AbstractRoutingConnectionFactory router =
          new AbstractRoutingConnectionFactory() {
            @Override
            protected Mono<Object> determineCurrentLookupKey() {
              return Mono.deferContextual(context -> Mono.just(context.get("tenant")));
            }
          };
      router.setTargetConnectionFactories(Map.of());
      return router;
    }
  }

  @Test
  void r2dbcRouterStopsStartup() {
    try (AnnotationConfigApplicationContext parent =
        new AnnotationConfigApplicationContext(R2dbcRouterConfiguration.class)) {
      assertConfigurationError(
          () -> startChildContext(parent).close(),
          "OrderService.",
          "'connectionFactory'",
          "TenantResolver");
    }
  }

  private static ConfigurableApplicationContext startChildContext(
      ConfigurableApplicationContext parent) {
    return new SpringApplicationBuilder(OrderService.class, IdempotencyOnlyConfiguration.class)
        .web(WebApplicationType.NONE)
        .parent(parent)
        .run("--idempotency.store=memory", "--spring.main.banner-mode=off");
  }

  @Test
  void unreadableRouteIsAcceptedWithEachFix() {
    Class<?> dataSource = SchemaPerTenantConfiguration.class;
    TestApplication.start(
            "memory", List.of(dataSource, OrderService.class, TenantConfiguration.class))
        .close();
    TestApplication.start(
            "memory", List.of(dataSource, OrderService.class), "idempotency.jdbc.routing=false")
        .close();
    try (TestApplication application =
        TestApplication.start("memory", List.of(dataSource, ScopedService.class))) {
      Operation<String> operation =
          application.getBean(Idempotency.class).operation("in-code", String.class);

      assertThat(operation.inScope("a").execute(key, 1, () -> "scoped")).isEqualTo("scoped");
      assertConfigurationError(
          () -> operation.execute(key, 1, () -> "unscoped"), "in-code", "TenantResolver");
    }
  }

  static final class TenantContext {
    private TenantContext() {}

    static String getTenantId() {
      return TENANT.get();
    }
  }

  static class TenantConfiguration {
    @Bean
    TenantResolver tenantResolver() {
      return TenantContext::getTenantId;
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"jdbc", "redis", "memory"})
  void tenantResolverGivesDefaultScope(String store) {
    try (TestApplication application =
        TestApplication.start(store, List.of(TenantConfiguration.class, OrderService.class))) {
      OrderService orders = application.getBean(OrderService.class);
      Operation<String> operation =
          application.getBean(Idempotency.class).operation("in-code", String.class);
      List<String> importedFor = new ArrayList<>();
      Function<String, List<String>> callEachApi =
          tenant -> {
            TENANT.set(tenant);
            orders.importOrders(List.of(key), _ -> importedFor.add(tenant));
            return List.of(
                orders.placeOrder(key),
                orders.placeSharedOrder(key),
                orders.placeOrderReactively(key).subscribeOn(Schedulers.parallel()).block(),
                operation.execute(key, 1, TestApplication::createUniqueId));
          };

      List<String> first = callEachApi.apply("a");
      List<String> second = callEachApi.apply("b");

      assertThat(second).doesNotContainAnyElementsOf(first);
      assertThat(callEachApi.apply("a")).isEqualTo(first);
      assertThat(callEachApi.apply("b")).isEqualTo(second);
      assertThat(importedFor).containsExactly("a", "b");
    }
  }

  private static void assertTenantsAreSeparated(Consumer<String> setTenant, Supplier<String> call) {
    setTenant.accept("a");
    assertThat(call.get()).isEqualTo(call.get());
    setTenant.accept("b");
    assertMismatch(call::get);
  }

  private static DataSource createDataSource() {
    return new DriverManagerDataSource(createDatabaseUrl());
  }
}
