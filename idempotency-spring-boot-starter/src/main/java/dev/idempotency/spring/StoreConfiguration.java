package dev.idempotency.spring;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.jdbc.JdbcDialect;
import dev.idempotency.jdbc.JdbcStore;
import dev.idempotency.memory.MemoryStore;
import dev.idempotency.redis.RedisStore;
import dev.idempotency.spring.internal.options.OptionParser;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.ScheduledExecutorService;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.NoSuchBeanDefinitionException;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.config.NamedBeanHolder;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.jdbc.EmbeddedDatabaseConnection;
import org.springframework.boot.sql.init.dependency.DependsOnDatabaseInitialization;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Lazy;
import org.springframework.context.annotation.Role;
import org.springframework.core.env.Environment;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.util.ClassUtils;
import org.springframework.util.StringUtils;

/** The built-in stores. They are lazy, so a store that no operation uses is never initialized. */
@Configuration(proxyBeanMethods = false)
final class StoreConfiguration {

  static final String JDBC = "jdbcIdempotencyStore";
  static final String R2DBC = "r2dbcIdempotencyStore";
  static final String REDIS = "redisIdempotencyStore";
  static final String REDIS_CACHE = "idempotencyRedisCache";
  static final String REDIS_SUBMIT_GUARD = "idempotencyRedisSubmitGuardStore";
  static final String MONGODB = "mongodbIdempotencyStore";
  static final String MEMORY = "memoryIdempotencyStore";

  private StoreConfiguration() {}

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static StoreOwnerPostProcessor idempotencyStoreOwnerPostProcessor(
      Environment environment, ConfigurableListableBeanFactory beanFactory) {
    return new StoreOwnerPostProcessor(environment, beanFactory);
  }

  @Bean(MEMORY)
  @Lazy
  @ConditionalOnMissingBean
  static MemoryStore memoryIdempotencyStore(IdempotencyProperties properties) {
    return new MemoryStore(
        properties.memory().maxRecords(),
        OptionParser.parseBytes("idempotency.memory.max-size", properties.memory().maxSize()));
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass({JdbcTemplate.class, EmbeddedDatabaseConnection.class})
  @ConditionalOnBean(DataSource.class)
  static final class JdbcConfiguration {

    private JdbcConfiguration() {}

    @Bean(JDBC)
    @Lazy
    @ConditionalOnMissingBean
    @DependsOnDatabaseInitialization
    static JdbcStore jdbcIdempotencyStore(
        IdempotencyProperties properties, ConfigurableListableBeanFactory beanFactory) {
      IdempotencyProperties.Jdbc jdbc = properties.jdbc();
      DataSource dataSource = resolveDataSource(beanFactory, "data-source", jdbc.dataSource());
      JdbcStore.Builder builder =
          JdbcStore.builder(dataSource)
              .tableName(jdbc.tableName().strip())
              .dialects(beanFactory.getBeanProvider(JdbcDialect.class).orderedStream().toList())
              .timeout(properties.timeout())
              .leasePoolSize(jdbc.leasePoolSize())
              .excludedRoutes(jdbc.excludedRoutes())
              .routeHashed(true)
              .allowDataLoss(jdbc.allowDataLoss())
              .purgeInterval(
                  OptionParser.parseDuration(
                      "idempotency.jdbc.purge-interval", jdbc.purgeInterval()))
              .createTable(
                  switch (jdbc.initializeSchema()) {
                    case ALWAYS -> true;
                    case EMBEDDED -> EmbeddedDatabaseConnection.isEmbedded(dataSource);
                    case NEVER -> false;
                  });
      if (StringUtils.hasText(jdbc.leaseDataSource())) {
        builder.leaseDataSource(
            resolveDataSource(beanFactory, "lease-data-source", jdbc.leaseDataSource()));
      }
      if (jdbc.routing() != null) {
        builder.routing(jdbc.routing());
      }
      if (beanFactory.containsBean(IdempotencyAutoConfiguration.SCHEDULER)) {
        builder.scheduler(
            beanFactory.getBean(
                IdempotencyAutoConfiguration.SCHEDULER, ScheduledExecutorService.class));
        beanFactory.registerDependentBean(IdempotencyAutoConfiguration.SCHEDULER, JDBC);
      }
      if (ClassUtils.isPresent(
          "io.micrometer.core.instrument.MeterRegistry", beanFactory.getBeanClassLoader())) {
        LeasePoolMetrics.configure(builder, beanFactory);
      }
      return builder.build();
    }

    private static DataSource resolveDataSource(
        ConfigurableListableBeanFactory beanFactory, String property, @Nullable String name) {
      try {
        NamedBeanHolder<DataSource> beanHolder =
            StringUtils.hasText(name)
                ? new NamedBeanHolder<>(
                    name.strip(), beanFactory.getBean(name.strip(), DataSource.class))
                : beanFactory.resolveNamedBean(DataSource.class);
        beanFactory.registerDependentBean(beanHolder.getBeanName(), JDBC);
        return beanHolder.getBeanInstance();
      } catch (NoSuchBeanDefinitionException e) {
        throw new IdempotencyConfigurationException(
            "The jdbc store cannot determine which DataSource to use: %s."
                .formatted(e.getMessage()),
            "Set idempotency.jdbc.%s to one of %s."
                .formatted(
                    property, Arrays.toString(beanFactory.getBeanNamesForType(DataSource.class))));
      }
    }
  }

  /** Loaded only if Micrometer is present. */
  private static final class LeasePoolMetrics {

    static void configure(JdbcStore.Builder builder, ConfigurableListableBeanFactory beanFactory) {
      builder.meterRegistry(beanFactory.getBeanProvider(MeterRegistry.class).getIfUnique());
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(RedisConnectionFactory.class)
  @ConditionalOnBean(RedisConnectionFactory.class)
  static final class RedisConfiguration {

    private RedisConfiguration() {}

    /**
     * The Redis cache of the layered store. It may evict entries, and calls bypass it after a
     * timeout.
     */
    @Bean(REDIS_CACHE)
    @Lazy
    static StoreResolver.RedisCacheStore idempotencyRedisCache(
        IdempotencyProperties properties,
        RedisConnectionFactory connectionFactory,
        Environment environment,
        ConfigurableListableBeanFactory beanFactory) {
      // A batch of claims queries Redis first, and the rest of the store timeout is for the
      // database.
      Duration timeout =
          Collections.min(List.of(properties.timeout().dividedBy(4), Duration.ofMillis(500)));
      IdempotencyProperties.Redis redis = properties.redis();
      String keyPrefix =
          new ApplicationOwnership(environment, beanFactory).getCacheKeyPrefix(redis.keyPrefix());
      return new StoreResolver.RedisCacheStore(
          new RedisStore(connectionFactory, keyPrefix, timeout, 0, redis.isDeclaredNonRouting()));
    }

    /**
     * The store of double-submit guards. Their keys contain the application and the tenant, and
     * their records have no result, so the server may be shared, routed or evicting.
     */
    @Bean(REDIS_SUBMIT_GUARD)
    @Lazy
    static StoreResolver.RedisCacheStore idempotencyRedisSubmitGuardStore(
        IdempotencyProperties properties, RedisConnectionFactory connectionFactory) {
      return new StoreResolver.RedisCacheStore(
          new RedisStore(
              connectionFactory, properties.redis().keyPrefix(), properties.timeout(), 0, true));
    }

    @Bean(REDIS)
    @Lazy
    @ConditionalOnMissingBean
    static RedisStore redisIdempotencyStore(
        IdempotencyProperties properties, RedisConnectionFactory connectionFactory) {
      IdempotencyProperties.Redis redis = properties.redis();
      RedisStore store =
          new RedisStore(
              connectionFactory,
              redis.keyPrefix(),
              properties.timeout(),
              redis.minReplicas(),
              redis.isDeclaredNonRouting());
      try {

        if (redis.allowDataLoss()) {
          store.allowDataLoss();
        }
      } catch (RuntimeException e) {
        store.close();
        throw e;
      }
      return store;
    }
  }
}
