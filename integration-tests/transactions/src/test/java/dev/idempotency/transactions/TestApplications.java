package dev.idempotency.transactions;

import com.zaxxer.hikari.HikariDataSource;
import dev.idempotency.test.servers.Database;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.UnaryOperator;
import javax.sql.DataSource;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.springframework.boot.Banner;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.AutoConfigurationPackage;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Primary;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

/** One application per store, shared by the tests of a class. All use one PostgreSQL database. */
final class TestApplications implements AfterAllCallback {

  enum Store {
    JDBC,
    REDIS
  }

  static final Database DATABASE = Server.getShared(ServerKind.POSTGRESQL).createDatabase();

  /** A statement that succeeds and makes the commit fail. */
  static final String VIOLATE_DEFERRED_CONSTRAINT = "INSERT INTO deferred_unique VALUES (1), (1)";

  private static final JdbcTemplate JDBC =
      new JdbcTemplate(
          new SingleConnectionDataSource(
              DATABASE.getJdbcUrl(), DATABASE.getUsername(), DATABASE.getPassword(), true));

  private static final String EXCLUDED =
      "spring.autoconfigure.exclude="
          + String.join(
              ",",
              "org.springframework.boot.autoconfigure.r2dbc.R2dbcAutoConfiguration",
              "org.springframework.boot.r2dbc.autoconfigure.R2dbcAutoConfiguration",
              "org.springframework.boot.autoconfigure.mongo.MongoAutoConfiguration",
              "org.springframework.boot.autoconfigure.mongo.MongoReactiveAutoConfiguration",
              "org.springframework.boot.autoconfigure.data.mongo.MongoDataAutoConfiguration",
              "org.springframework.boot.autoconfigure.data.mongo.MongoReactiveDataAutoConfiguration");

  static final String WITH_JPA = EXCLUDED;

  private static final String WITHOUT_JPA =
      EXCLUDED
          + ",org.springframework.boot.hibernate.autoconfigure.HibernateJpaAutoConfiguration"
          + ",org.springframework.boot.autoconfigure.orm.jpa.HibernateJpaAutoConfiguration";

  static {
    JDBC.execute("CREATE TABLE effect (name TEXT)");
    JDBC.execute("CREATE TABLE deferred_unique (n INT UNIQUE DEFERRABLE INITIALLY DEFERRED)");
  }

  private final Map<Store, ConfigurableApplicationContext> contexts = new EnumMap<>(Store.class);
  private final List<Class<?>> sources;
  private final UnaryOperator<SpringApplicationBuilder> customizer;

  TestApplications(Class<?>... sources) {
    this(UnaryOperator.identity(), sources);
  }

  TestApplications(UnaryOperator<SpringApplicationBuilder> customizer, Class<?>... sources) {
    this.customizer = customizer;
    this.sources = List.of(sources);
  }

  ConfigurableApplicationContext getContext(Store store) {
    return contexts.computeIfAbsent(store, this::startContext);
  }

  <T> T getBean(Store store, Class<T> type) {
    return getContext(store).getBean(type);
  }

  private ConfigurableApplicationContext startContext(Store store) {
    Server redis = Server.getShared(ServerKind.REDIS);
    return customizer
        .apply(
            new SpringApplicationBuilder(Root.class)
                .sources(sources.toArray(Class<?>[]::new))
                .web(WebApplicationType.NONE)
                .bannerMode(Banner.Mode.OFF)
                .properties(
                    WITHOUT_JPA,
                    "spring.datasource.dynamic.enabled=false",
                    "spring.data.jpa.repositories.enabled=false",
                    "spring.data.mongodb.repositories.type=none",
                    "spring.data.redis.repositories.enabled=false",
                    "spring.data.redis.host=" + redis.host(),
                    "spring.data.redis.port=" + redis.port(),
                    "idempotency.store=" + store,
                    "idempotency.store-timeout=20s",
                    "idempotency.jdbc.initialize-schema=always"))
        .run();
  }

  @Override
  public void afterAll(ExtensionContext context) {
    contexts.values().forEach(ConfigurableApplicationContext::close);
  }

  static String createKey() {
    return UUID.randomUUID().toString();
  }

  /** Returns the number of committed rows for {@code key}. */
  static synchronized int countEffects(String key) {
    return JDBC.queryForObject("SELECT COUNT(*) FROM effect WHERE name = ?", Integer.class, key);
  }

  /** Inserts a row for {@code key}, and returns a unique result. */
  static String insertEffect(DataSource dataSource, String key) {
    new JdbcTemplate(dataSource).update("INSERT INTO effect VALUES (?)", key);
    return createKey();
  }

  /** Deletes the JDBC store's record for {@code key}, so that its owner loses the lease. */
  static synchronized void deleteRecord(String key) {
    JDBC.update("DELETE FROM idempotency_record WHERE idempotency_key = ?", key);
  }

  static HikariDataSource createPool() {
    HikariDataSource pool = new HikariDataSource();
    pool.setJdbcUrl(DATABASE.getJdbcUrl());
    pool.setUsername(DATABASE.getUsername());
    pool.setMinimumIdle(1);
    return pool;
  }

  @EnableAutoConfiguration
  @AutoConfigurationPackage
  static class Root {}

  static class PrimaryPool {

    @Bean
    @Primary
    HikariDataSource dataSource() {
      return createPool();
    }
  }
}
