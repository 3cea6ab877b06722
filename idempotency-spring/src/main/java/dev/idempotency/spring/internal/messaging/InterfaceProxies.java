package dev.idempotency.spring.internal.messaging;

import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.framework.ProxyFactory;

/**
 * Decorates broker client interfaces with proxies, because their methods differ between versions.
 */
public final class InterfaceProxies {

  private InterfaceProxies() {}

  /** Returns a proxy with all of the target's interfaces. */
  @SuppressWarnings("unchecked")
  public static <T> T createProxy(T target, MethodInterceptor interceptor) {
    ProxyFactory factory = new ProxyFactory(target);
    factory.addAdvice(interceptor);
    return (T) factory.getProxy();
  }
}
