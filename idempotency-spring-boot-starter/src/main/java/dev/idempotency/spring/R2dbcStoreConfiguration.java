package dev.idempotency.spring;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.r2dbc.R2dbcStore;
import dev.idempotency.spring.IdempotencyProperties.InitializeSchema;
import dev.idempotency.spring.internal.options.OptionParser;
import io.r2dbc.spi.ConnectionFactory;
import java.util.Arrays;
import java.util.concurrent.ScheduledExecutorService;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.NoSuchBeanDefinitionException;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.config.NamedBeanHolder;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.sql.init.dependency.DependsOnDatabaseInitialization;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Lazy;
import org.springframework.util.StringUtils;

/** The R2DBC store, for an application that has a ConnectionFactory. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(name = "org.springframework.r2dbc.connection.ConnectionHolder")
@ConditionalOnBean(type = "io.r2dbc.spi.ConnectionFactory")
final class R2dbcStoreConfiguration {

  private R2dbcStoreConfiguration() {}

  @Bean(StoreConfiguration.R2DBC)
  @Lazy
  @ConditionalOnMissingBean
  @DependsOnDatabaseInitialization
  static R2dbcStore r2dbcIdempotencyStore(
      IdempotencyProperties properties, ConfigurableListableBeanFactory beanFactory) {
    IdempotencyProperties.R2dbc r2dbc = properties.r2dbc();
    R2dbcStore.Builder builder =
        R2dbcStore.builder(resolveConnectionFactory(beanFactory, r2dbc.connectionFactory()))
            .tableName(r2dbc.tableName().strip())
            .timeout(properties.timeout())
            .leasePoolSize(r2dbc.leasePoolSize())
            .allowDataLoss(r2dbc.allowDataLoss())
            .purgeInterval(
                OptionParser.parseDuration(
                    "idempotency.r2dbc.purge-interval", r2dbc.purgeInterval()))
            .createTable(r2dbc.initializeSchema() == InitializeSchema.ALWAYS);
    if (beanFactory.containsBean(IdempotencyAutoConfiguration.SCHEDULER)) {
      builder.scheduler(
          beanFactory.getBean(
              IdempotencyAutoConfiguration.SCHEDULER, ScheduledExecutorService.class));
      beanFactory.registerDependentBean(
          IdempotencyAutoConfiguration.SCHEDULER, StoreConfiguration.R2DBC);
    }
    return builder.build();
  }

  private static ConnectionFactory resolveConnectionFactory(
      ConfigurableListableBeanFactory beanFactory, @Nullable String name) {
    try {
      NamedBeanHolder<ConnectionFactory> beanHolder =
          StringUtils.hasText(name)
              ? new NamedBeanHolder<>(
                  name.strip(), beanFactory.getBean(name.strip(), ConnectionFactory.class))
              : beanFactory.resolveNamedBean(ConnectionFactory.class);
      beanFactory.registerDependentBean(beanHolder.getBeanName(), StoreConfiguration.R2DBC);
      return beanHolder.getBeanInstance();
    } catch (NoSuchBeanDefinitionException e) {
      throw new IdempotencyConfigurationException(
          "The r2dbc store cannot determine which ConnectionFactory to use: %s."
              .formatted(e.getMessage()),
          "Set idempotency.r2dbc.connection-factory to one of %s."
              .formatted(
                  Arrays.toString(beanFactory.getBeanNamesForType(ConnectionFactory.class))));
    }
  }
}
