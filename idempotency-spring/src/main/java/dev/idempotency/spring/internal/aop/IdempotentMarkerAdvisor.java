package dev.idempotency.spring.internal.aop;

import dev.idempotency.IdempotencyConfigurationException;
import java.lang.reflect.Method;
import org.aopalliance.aop.Advice;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.Pointcut;
import org.springframework.aop.PointcutAdvisor;
import org.springframework.aop.support.StaticMethodMatcherPointcut;

/**
 * Causes the auto-proxy creator to proxy each bean that has {@code @Idempotent} methods. {@link
 * IdempotentAdvisorPostProcessor} then replaces this advisor. The auto-proxy creator must create
 * the proxy, because listener containers capture the bean before unordered post-processors run.
 */
final class IdempotentMarkerAdvisor extends StaticMethodMatcherPointcut implements PointcutAdvisor {

  IdempotentMarkerAdvisor() {
    setClassFilter(type -> !IdempotentMethodMetadata.findAll(type).isEmpty());
  }

  @Override
  public boolean matches(Method method, Class<?> type) {
    return IdempotentMethodMetadata.findAll(type).stream()
        .anyMatch(metadata -> metadata.matches(method));
  }

  @Override
  public Pointcut getPointcut() {
    return this;
  }

  @Override
  public Advice getAdvice() {
    return (MethodInterceptor)
        invocation -> {
          throw createNotProxiedException(invocation.getMethod());
        };
  }

  static IdempotencyConfigurationException createNotProxiedException(Object method) {
    return new IdempotencyConfigurationException(
        "@Idempotent method %s cannot be intercepted: its bean was created too early to be post-processed."
            .formatted(method),
        "Find the BeanPostProcessor that depends on the bean, and inject it there with @Lazy.");
  }
}
