package dev.idempotency.spring;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.Mode;
import dev.idempotency.ResultPolicy;
import dev.idempotency.engine.Engine;
import dev.idempotency.internal.execution.OperationExecutor;
import dev.idempotency.internal.transaction.TransactionProvider;
import dev.idempotency.spring.internal.aop.DurabilityInspector;
import dev.idempotency.spring.internal.identity.IdentityWebFilter;
import dev.idempotency.spring.internal.identity.InitialIdentityWebFilter;
import dev.idempotency.spring.internal.identity.SpringIdentityResolver;
import dev.idempotency.spring.internal.options.OptionParser;
import dev.idempotency.spring.internal.transaction.SpringTransactionProvider;
import dev.idempotency.spring.internal.transaction.TransactionTracker;
import dev.idempotency.spring.internal.web.HttpIdempotencySupport;
import dev.idempotency.spring.internal.web.HttpSettings;
import dev.idempotency.spring.internal.web.PathAdvisorPostProcessor;
import dev.idempotency.spring.internal.web.PathOperation;
import dev.idempotency.spring.internal.web.StoredAttributes;
import dev.idempotency.spring.internal.web.StoredResponse;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.aot.hint.annotation.RegisterReflectionForBinding;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.transaction.interceptor.DefaultTransactionAttribute;
import org.springframework.web.method.HandlerMethod;

/** Auto-configuration for the {@code Idempotency-Key} header on Spring MVC and WebFlux. */
@AutoConfiguration(after = IdempotencyAutoConfiguration.class)
@ConditionalOnClass(HandlerMethod.class)
@ConditionalOnBean(IdempotencyProperties.class)
@Import({
  WebStackConfigurations.WebMvcConfiguration.class,
  WebStackConfigurations.MockMvcConfiguration.class,
  WebStackConfigurations.WebFluxConfiguration.class
})
public final class IdempotencyHttpAutoConfiguration {

  private static final Logger log = LoggerFactory.getLogger(IdempotencyHttpAutoConfiguration.class);

  private IdempotencyHttpAutoConfiguration() {}

  @Bean
  @RegisterReflectionForBinding(StoredAttributes.class)
  static HttpIdempotencySupport idempotencyHttpSupport(
      IdempotencyProperties properties,
      ObjectProvider<Engine> engine,
      OperationOverrides overrides) {
    return new HttpIdempotencySupport(
        properties.http(),
        properties.limits().toLimits(),
        () -> engine.getObject().getRegistry().getCodecFactory(),
        overrides);
  }

  @Bean
  @ConditionalOnBean(PathAdvisorPostProcessor.class)
  @RegisterReflectionForBinding(StoredResponse.class)
  static PathOperation idempotencyPathOperation(
      HttpIdempotencySupport httpSupport,
      Engine engine,
      PathAdvisorPostProcessor advisors,
      TransactionTracker tracker,
      ObjectProvider<ResultPolicy> policy,
      BeanFactory beanFactory) {
    HttpSettings http = httpSupport.getSettings();
    if (!http.shared() && !beanFactory.getBean(SpringIdentityResolver.class).hasCallerSource()) {
      throw new IdempotencyConfigurationException(
          "idempotency.http.paths is set, but the application has no caller source, so different callers would share keys.",
          "Add Spring Security or a CallerResolver bean, or set idempotency.http.shared=true for an API without authentication.");
    }
    // A transaction around a handler is treated as declared by that handler, not as its caller's.
    TransactionProvider transactions =
        new SpringTransactionProvider(tracker, beanFactory, new DefaultTransactionAttribute());
    OperationExecutor executor =
        engine
            .getRegistry()
            .createExecutor(
                PathOperation.OPERATION,
                StoredResponse.class,
                options ->
                    options
                        .mode(Mode.LEASED)
                        .shared(http.shared())
                        .maxWait(OptionParser.parseDuration("http.max-wait", http.maxWait())),
                transactions);
    if (log.isInfoEnabled()) {
      String durability =
          beanFactory
              .getBean(DurabilityInspector.class)
              .describeDurability(
                  engine.getRegistry().getStoreClient(PathOperation.OPERATION).getStore());
      log.info("{}, under {}", executor.describe(false, durability), http.paths());
    }
    executor.getRequestFactory().verifyDefaultScope();
    return new PathOperation(
        httpSupport, executor, transactions, advisors, policy.getIfAvailable(() -> _ -> true));
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
  static final class ReactiveIdentityConfiguration {

    private ReactiveIdentityConfiguration() {}

    @Bean
    static IdentityWebFilter idempotencyIdentityWebFilter() {
      return new IdentityWebFilter();
    }

    @Bean
    static InitialIdentityWebFilter idempotencyInitialIdentityWebFilter() {
      return new InitialIdentityWebFilter();
    }
  }
}
