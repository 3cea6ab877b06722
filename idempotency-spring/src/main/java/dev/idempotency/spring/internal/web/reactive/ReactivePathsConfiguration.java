package dev.idempotency.spring.internal.web.reactive;

import dev.idempotency.spring.internal.web.PathAdvisorPostProcessor;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Role;

/** The additional beans for {@code idempotency.http.paths}. */
@Configuration(proxyBeanMethods = false)
public final class ReactivePathsConfiguration {

  private ReactivePathsConfiguration() {}

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static PathAdvisorPostProcessor idempotencyPathAdvisors() {
    return new PathAdvisorPostProcessor(ReactiveConfiguration::claimAndProceed);
  }
}
