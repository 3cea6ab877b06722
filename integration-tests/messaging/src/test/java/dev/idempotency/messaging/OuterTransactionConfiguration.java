package dev.idempotency.messaging;

import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.springframework.aop.Advisor;
import org.springframework.aop.support.ComposablePointcut;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.aop.support.RootClassFilter;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Role;
import org.springframework.transaction.annotation.EnableTransactionManagement;

/**
 * Adds advice inside the transaction advice of some listeners. The idempotency advice must follow
 * it, so a failure to begin the transaction occurs outside the idempotency advice.
 */
@EnableTransactionManagement(order = 0, proxyTargetClass = true)
final class OuterTransactionConfiguration {

  /** Marks those listeners. */
  interface OuterTransactionListener {}

  private OuterTransactionConfiguration() {}

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static Advisor innerAdvisor() {
    return new DefaultPointcutAdvisor(
        new ComposablePointcut(new RootClassFilter(OuterTransactionListener.class)),
        (MethodInterceptor) MethodInvocation::proceed);
  }
}
