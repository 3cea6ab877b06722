package dev.idempotency.spring;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.TenantResolver;
import dev.idempotency.mongodb.MongoStore;
import java.util.Arrays;
import org.springframework.beans.factory.NoUniqueBeanDefinitionException;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.config.NamedBeanHolder;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Lazy;
import org.springframework.data.mongodb.MongoDatabaseFactory;

/** The MongoDB store. It is lazy, so it creates no collection unless an operation uses it. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(
    name = {
      "org.springframework.data.mongodb.MongoDatabaseFactory",
      "com.mongodb.client.MongoClient"
    })
@ConditionalOnBean(type = "org.springframework.data.mongodb.MongoDatabaseFactory")
final class MongoStoreConfiguration {

  private MongoStoreConfiguration() {}

  @Bean(StoreConfiguration.MONGODB)
  @Lazy
  @ConditionalOnMissingBean
  static MongoStore mongodbIdempotencyStore(
      IdempotencyProperties properties, ConfigurableListableBeanFactory beanFactory) {
    IdempotencyProperties.Mongodb mongodb = properties.mongodb();
    boolean hasTenantResolver =
        beanFactory.getBeanProvider(TenantResolver.class).getIfAvailable() != null;
    if (Boolean.TRUE.equals(mongodb.routing()) && !hasTenantResolver) {
      throw new IdempotencyConfigurationException(
          "idempotency.mongodb.routing is true, but the MongoDB store keeps the records of all tenants in one collection.",
          "Define a TenantResolver bean.");
    }
    return MongoStore.builder(resolveFactory(beanFactory))
        .collectionName(mongodb.collectionName().strip())
        .timeout(properties.timeout())
        .allowRouting(hasTenantResolver || Boolean.FALSE.equals(mongodb.routing()))
        .build();
  }

  private static MongoDatabaseFactory resolveFactory(ConfigurableListableBeanFactory beanFactory) {
    try {
      NamedBeanHolder<MongoDatabaseFactory> factory =
          beanFactory.resolveNamedBean(MongoDatabaseFactory.class);
      beanFactory.registerDependentBean(factory.getBeanName(), StoreConfiguration.MONGODB);
      return factory.getBeanInstance();
    } catch (NoUniqueBeanDefinitionException e) {
      throw new IdempotencyConfigurationException(
          "The mongodb store cannot determine which MongoDatabaseFactory to use: %s."
              .formatted(
                  Arrays.toString(beanFactory.getBeanNamesForType(MongoDatabaseFactory.class))),
          "Mark one as @Primary, or define a MongoStore bean.",
          e);
    }
  }
}
