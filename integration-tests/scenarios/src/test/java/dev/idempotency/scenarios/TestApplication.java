package dev.idempotency.scenarios;

import dev.idempotency.r2dbc.R2dbcStore;
import io.r2dbc.spi.ConnectionFactories;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.stream.Stream;
import org.bson.Document;
import org.springframework.boot.Banner;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.AutoConfigurationPackage;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.data.mongodb.MongoDatabaseFactory;
import org.springframework.data.mongodb.MongoTransactionManager;
import org.springframework.data.mongodb.core.MongoTemplate;
import org.springframework.data.mongodb.core.query.Criteria;
import org.springframework.data.mongodb.core.query.Query;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.support.TransactionTemplate;

/** One running instance of an application that uses the starter. */
record TestApplication(ConfigurableApplicationContext context) implements AutoCloseable {

  static String createKey() {
    return UUID.randomUUID().toString();
  }

  <T> T getBean(Class<T> type) {
    return context.getBean(type);
  }

  Payments getPayments() {
    return getBean(Payments.class);
  }

  JdbcTemplate getJdbcTemplate() {
    return getBean(JdbcTemplate.class);
  }

  /**
   * Returns a callable that inserts one business row for {@code key} and returns a random receipt.
   */
  Callable<String> insertEffect(String key) {
    return () -> {
      if (usesMongo()) {
        getBean(MongoTemplate.class).insert(new Document("name", key), "effect");
      } else {
        getJdbcTemplate().update("INSERT INTO effect (name) VALUES (?)", key);
      }
      return createKey();
    };
  }

  /**
   * Returns a callable that inserts one business row for {@code key}, then throws {@code failure}.
   */
  Callable<String> insertEffectAndThrow(String key, Exception failure) {
    return () -> {
      insertEffect(key).call();
      throw failure;
    };
  }

  private boolean usesMongo() {
    return context.getBeanNamesForType(MongoTransactionManager.class).length > 0;
  }

  int countEffects(String key) {
    if (usesMongo()) {
      return (int)
          getBean(MongoTemplate.class).count(Query.query(Criteria.where("name").is(key)), "effect");
    }
    return getJdbcTemplate()
        .queryForObject("SELECT COUNT(*) FROM effect WHERE name = ?", Integer.class, key);
  }

  <T> T executeInTransaction(Function<TransactionStatus, T> work) {
    return executeInTransaction(Propagation.REQUIRED, work);
  }

  <T> T executeInTransaction(Propagation propagation, Function<TransactionStatus, T> work) {
    TransactionTemplate template =
        new TransactionTemplate(getBean(PlatformTransactionManager.class));
    template.setPropagationBehavior(propagation.value());
    return template.execute(work::apply);
  }

  @Override
  public void close() {
    context.close();
  }

  @Configuration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  @AutoConfigurationPackage
  static class Root {}

  static class MongoTransactions {
    @Bean
    MongoTransactionManager transactionManager(MongoDatabaseFactory factory) {
      return new MongoTransactionManager(factory);
    }
  }

  /** A ConnectionFactory bean would disable the auto-configuration of the DataSource. */
  static class R2dbcRecords {
    @Bean
    R2dbcStore store(Environment environment) {
      return R2dbcStore.builder(
              ConnectionFactories.get(environment.getRequiredProperty("r2dbc-url")))
          .timeout(
              environment.getProperty(
                  "idempotency.store-timeout", Duration.class, Duration.ofSeconds(20)))
          .createTable(true)
          .build();
    }
  }

  static final class Builder {

    private static final List<String> JPA =
        List.of(
            "org.springframework.boot.hibernate.autoconfigure.HibernateJpaAutoConfiguration",
            "org.springframework.boot.autoconfigure.orm.jpa.HibernateJpaAutoConfiguration");
    private static final List<String> METRICS =
        List.of(
            "org.springframework.boot.micrometer.metrics.autoconfigure.MetricsAutoConfiguration",
            "org.springframework.boot.actuate.autoconfigure.metrics.MetricsAutoConfiguration");

    private final List<String> excludedConfigurations =
        new ArrayList<>(Stream.concat(JPA.stream(), METRICS.stream()).toList());
    private final List<String> properties =
        new ArrayList<>(
            List.of(
                "management.health.defaults.enabled=false",
                "spring.data.jpa.repositories.enabled=false",
                "spring.data.redis.repositories.enabled=false",
                "spring.datasource.hikari.minimum-idle=1"));
    private final List<Class<?>> beans = new ArrayList<>(List.of(Root.class, Payments.class));
    private WebApplicationType webApplicationType = WebApplicationType.NONE;

    Builder with(String... additions) {
      properties.addAll(List.of(additions));
      return this;
    }

    Builder with(Class<?>... additions) {
      beans.addAll(List.of(additions));
      return this;
    }

    Builder withOnly(Class<?> bean) {
      beans.remove(Payments.class);
      return with(bean);
    }

    Builder withMetrics() {
      excludedConfigurations.removeAll(METRICS);
      return this;
    }

    Builder withWebServer() {
      webApplicationType = WebApplicationType.SERVLET;
      excludedConfigurations.addAll(
          List.of(
              "org.springframework.boot.autoconfigure.security.servlet.SecurityAutoConfiguration",
              "org.springframework.boot.autoconfigure.security.servlet.UserDetailsServiceAutoConfiguration",
              "org.springframework.boot.actuate.autoconfigure.security.servlet.ManagementWebSecurityAutoConfiguration"));
      return with("server.address=127.0.0.1", "server.port=0");
    }

    /** Has the business data and the transactions on MongoDB. */
    Builder withMongo(String uri) {
      return with(MongoTransactions.class).with(StoreImportFilter.getMongoProperties(uri));
    }

    Builder withR2dbcStore(String url) {
      return with(R2dbcRecords.class).with("r2dbc-url=" + url);
    }

    Builder withJpa() {
      excludedConfigurations.removeAll(JPA);
      return with("spring.jpa.hibernate.ddl-auto=update");
    }

    TestApplication start() {
      TestApplication app =
          new TestApplication(
              new SpringApplicationBuilder(beans.toArray(Class<?>[]::new))
                  .web(webApplicationType)
                  .properties(
                      "spring.autoconfigure.exclude=" + String.join(",", excludedConfigurations))
                  .bannerMode(Banner.Mode.OFF)
                  .properties(properties.toArray(String[]::new))
                  .run());
      app.getJdbcTemplate().execute("CREATE TABLE IF NOT EXISTS effect (name VARCHAR(100))");
      if (app.usesMongo()) {
        // Two transactions that both create the collection would conflict.
        app.getBean(MongoTemplate.class).getDb().createCollection("effect");
      }
      return app;
    }
  }
}
