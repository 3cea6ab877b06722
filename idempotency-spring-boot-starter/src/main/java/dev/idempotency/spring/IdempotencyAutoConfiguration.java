package dev.idempotency.spring;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.Idempotent;
import dev.idempotency.Operator;
import dev.idempotency.ResultCodec;
import dev.idempotency.ResultPolicy;
import dev.idempotency.engine.Engine;
import dev.idempotency.internal.codec.OutcomeCodecFactory;
import dev.idempotency.internal.execution.EngineSettings;
import dev.idempotency.internal.execution.IdempotencyLimits;
import dev.idempotency.internal.observation.IdempotencyListener;
import dev.idempotency.spring.internal.aop.IdempotentProxyConfiguration;
import dev.idempotency.spring.internal.aop.MockitoDetector;
import dev.idempotency.spring.internal.identity.SpringIdentityResolver;
import dev.idempotency.spring.internal.options.OptionParser;
import dev.idempotency.spring.internal.transaction.SpringTransactionProvider;
import dev.idempotency.spring.internal.transaction.TransactionTracker;
import dev.idempotency.spring.internal.web.HandlerResultCodec;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ScheduledExecutorService;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.AutoConfigurationPackages;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.Role;
import org.springframework.core.env.Environment;
import org.springframework.stereotype.Component;
import org.springframework.util.ClassUtils;

/**
 * Auto-configuration for the engine, its stores and the interception of {@link Idempotent} methods.
 */
@AutoConfiguration(
    afterName = {
      "org.springframework.boot.data.mongodb.autoconfigure.DataMongoAutoConfiguration",
      "org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration",
      "org.springframework.boot.data.redis.autoconfigure.DataRedisAutoConfiguration",
      "org.springframework.boot.r2dbc.autoconfigure.R2dbcAutoConfiguration",
      // The equivalents in Spring Boot 3.
      "org.springframework.boot.autoconfigure.r2dbc.R2dbcAutoConfiguration",
      "org.springframework.boot.autoconfigure.jdbc.DataSourceAutoConfiguration",
      "org.springframework.boot.autoconfigure.data.mongo.MongoDataAutoConfiguration",
      "org.springframework.boot.autoconfigure.data.redis.RedisAutoConfiguration"
    })
@EnableConfigurationProperties(IdempotencyProperties.class)
@Import({
  IdempotentProxyConfiguration.class,
  StoreConfiguration.class,
  R2dbcStoreConfiguration.class,
  MongoStoreConfiguration.class
})
public final class IdempotencyAutoConfiguration {

  /** The name of the optional bean that schedules renewals, retries and purges. */
  static final String SCHEDULER = "idempotencyScheduler";

  private static final String ENGINE = "idempotency";
  static final String STORES = "idempotencyStores";

  private IdempotencyAutoConfiguration() {}

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static TransactionTracker idempotencyTransactionTracker() {
    return new TransactionTracker();
  }

  @Bean(ENGINE)
  @ConditionalOnMissingBean
  static Engine idempotency(
      IdempotencyProperties properties,
      StoreResolver stores,
      OperationOverrides overrides,
      ObjectProvider<IdempotencyListener> listener,
      TransactionTracker tracker,
      ObjectProvider<ResultCodec> codecs,
      SpringIdentityResolver identityResolver,
      ObjectProvider<ResultPolicy> policy,
      ConfigurableListableBeanFactory beanFactory) {
    IdempotencyLimits limits = properties.limits().toLimits();
    return new Engine(
        new EngineSettings(
            stores::selectStore,
            options ->
                OptionParser.apply(
                    options,
                    "idempotency.",
                    properties.ttl(),
                    properties.lease(),
                    properties.maxWait(),
                    null),
            overrides::applyOverrides,
            properties.timeout(),
            EngineShutdownLifecycle.getShutdownTimeout(beanFactory.getBean(Environment.class)),
            limits,
            new OutcomeCodecFactory(
                findObjectMapper(beanFactory),
                codecs.orderedStream().<ResultCodec>map(HandlerResultCodec::new).toList(),
                limits.maxResultBytes(),
                getTrustedPackages(properties, beanFactory)),
            OutcomeEncryptorFactory.createEncryptor(
                    properties.encryption(), beanFactory.getBeanClassLoader())
                .orElse(null),
            identityResolver,
            HandlerResultCodec.adaptPolicy(policy.getIfAvailable(() -> _ -> true)),
            new SpringTransactionProvider(tracker, beanFactory, null),
            listener.getIfAvailable(() -> IdempotencyListener.NONE),
            beanFactory.containsBean(SCHEDULER)
                ? beanFactory.getBean(SCHEDULER, ScheduledExecutorService.class)
                : null));
  }

  @Bean
  static SpringIdentityResolver idempotencyIdentityResolver(
      IdempotencyProperties properties, ConfigurableListableBeanFactory beanFactory) {
    return new SpringIdentityResolver(
        beanFactory, properties.http().hashedHeaders(), properties.jdbc().routing());
  }

  @Bean
  static StoreDurabilityInspector idempotencyDurabilityInspector(
      IdempotencyProperties properties, ConfigurableListableBeanFactory beanFactory) {
    return new StoreDurabilityInspector(properties, beanFactory);
  }

  @Bean(STORES)
  static StoreResolver idempotencyStores(
      IdempotencyProperties properties,
      TransactionTracker tracker,
      ConfigurableListableBeanFactory beanFactory) {
    return new StoreResolver(properties, tracker, beanFactory);
  }

  @Bean
  @ConditionalOnMissingBean
  static Operator idempotencyOperator(Engine engine) {
    return engine.operator();
  }

  @Bean
  static OperationOverrides idempotencyOverrides(IdempotencyProperties properties) {
    return new OperationOverrides(properties.operations());
  }

  /**
   * Runs after the annotations are processed. The names of this library's beans start with
   * "idempotency".
   */
  @Bean
  static SmartInitializingSingleton idempotencyOverridesCheck(
      OperationOverrides overrides, ConfigurableListableBeanFactory beanFactory) {
    return () ->
        overrides.validateNames(() ->
            Stream.of(beanFactory.getDependentBeans(ENGINE))
                    .anyMatch(name -> !name.startsWith(ENGINE))
                || Stream.of(beanFactory.getBeanNamesForAnnotation(Component.class))
                    .anyMatch(name -> !beanFactory.containsSingleton(name))
                // A mock replaces a bean together with its operations.
                || Stream.of(beanFactory.getSingletonNames())
                    .map(beanFactory::getSingleton)
                    .anyMatch(MockitoDetector::isMock));
  }

  /** Rejects the prefix {@code spring.idempotency}, which Spring Boot would silently ignore. */
  @Bean
  static SmartInitializingSingleton idempotencyPrefixCheck(Environment environment) {
    return () ->
        Binder.get(environment)
            .bind("spring.idempotency", Bindable.mapOf(String.class, Object.class))
            .ifBound(misplaced -> {
              throw new IdempotencyConfigurationException(
                  "The properties under spring.idempotency have no effect: %s."
                      .formatted(misplaced.keySet()),
                  "Move them to idempotency, at the top level.");
            });
  }

  @Bean
  static EngineShutdownLifecycle idempotencyShutdown(
      Engine engine, ConfigurableListableBeanFactory beanFactory, Environment environment) {
    return new EngineShutdownLifecycle(
        engine.getRegistry(), beanFactory, EngineShutdownLifecycle.getShutdownTimeout(environment));
  }

  private static List<String> getTrustedPackages(
      IdempotencyProperties properties, ConfigurableListableBeanFactory beanFactory) {
    List<String> configured = properties.trustedPackages();
    if (configured != null) {
      return configured;
    }
    return AutoConfigurationPackages.has(beanFactory)
        ? AutoConfigurationPackages.get(beanFactory)
        : List.of();
  }

  /** Returns the application's mapper, of Jackson 3 or else of Jackson 2. */
  private static @Nullable Object findObjectMapper(ConfigurableListableBeanFactory beanFactory) {
    ClassLoader classLoader = beanFactory.getBeanClassLoader();
    return Stream.of(
            "tools.jackson.databind.ObjectMapper", "com.fasterxml.jackson.databind.ObjectMapper")
        .filter(name -> ClassUtils.isPresent(name, classLoader))
        .<Object>map(name ->
            beanFactory
                .getBeanProvider(ClassUtils.resolveClassName(name, classLoader))
                .getIfUnique())
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(null);
  }
}
