package dev.idempotency.spring.internal.web.servlet;

import dev.idempotency.spring.internal.web.PathAdvisorPostProcessor;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Role;
import org.springframework.web.servlet.mvc.method.annotation.RequestMappingHandlerAdapter;

/** The additional beans for {@code idempotency.http.paths}. */
@Configuration(proxyBeanMethods = false)
public final class ServletPathsConfiguration {

  private ServletPathsConfiguration() {}

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static PathAdvisorPostProcessor idempotencyPathAdvisors() {
    return new PathAdvisorPostProcessor(PathAdvisorPostProcessor::claimAndProceed);
  }

  @Bean
  static SmartInitializingSingleton idempotencyHandlerReturnDetector(
      ObjectProvider<RequestMappingHandlerAdapter> adapters) {
    return () -> adapters.forEach(HandlerReturnDetector::addTo);
  }
}
