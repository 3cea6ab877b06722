package dev.idempotency.spring;

import dev.idempotency.spring.internal.identity.AsyncHandlerIdentityConfigurer;
import dev.idempotency.spring.internal.identity.AsyncIdentityPostProcessor;
import dev.idempotency.spring.internal.identity.CoroutineHandlerAdapter;
import dev.idempotency.spring.internal.identity.ReactorPropagation;
import dev.idempotency.spring.internal.identity.SpringIdentityResolver;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Role;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.servlet.DispatcherServlet;

/** Auto-configuration that passes a request's identity to its asynchronous work. */
@AutoConfiguration(after = IdempotencyAutoConfiguration.class)
@ConditionalOnBean(IdempotencyProperties.class)
public final class IdempotencyIdentityAutoConfiguration {

  private IdempotencyIdentityAutoConfiguration() {}

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  @ConditionalOnWebApplication
  static AsyncIdentityPostProcessor idempotencyAsyncIdentityPostProcessor(
      ObjectProvider<SpringIdentityResolver> identityResolver) {
    return new AsyncIdentityPostProcessor(
        SingletonSupplier.of(identityResolver::getObject)::obtain);
  }

  @Bean
  @ConditionalOnWebApplication
  @ConditionalOnClass(name = "reactor.core.publisher.Mono")
  static BeanFactoryPostProcessor idempotencyMulticastHook() {
    return _ -> ReactorPropagation.isolateMulticastSubscribers();
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(DispatcherServlet.class)
  @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
  static final class ServletIdentityConfiguration {

    private ServletIdentityConfiguration() {}

    @Bean
    static AsyncHandlerIdentityConfigurer idempotencyAsyncHandlerIdentityConfigurer(
        ApplicationContext context, ObjectProvider<SpringIdentityResolver> identityResolver) {
      return new AsyncHandlerIdentityConfigurer(
          context, SingletonSupplier.of(identityResolver::getObject)::obtain);
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "kotlinx.coroutines.reactor.MonoKt")
    @ConditionalOnMissingClass("org.springframework.core.PropagationContextElement")
    static final class CoroutineIdentityConfiguration {

      private CoroutineIdentityConfiguration() {}

      @Bean
      static CoroutineHandlerAdapter idempotencyCoroutineHandlerAdapter(BeanFactory beanFactory) {
        return new CoroutineHandlerAdapter(beanFactory);
      }
    }
  }
}
