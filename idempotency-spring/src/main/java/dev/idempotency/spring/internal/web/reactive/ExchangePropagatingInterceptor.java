package dev.idempotency.spring.internal.web.reactive;

import dev.idempotency.spring.internal.web.HttpExchangeAdapter;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aop.support.AopUtils;
import org.springframework.web.method.HandlerMethod;

/**
 * Binds an exchange to the thread that calls a handler which returns no {@code Mono}. WebFlux
 * selects that thread after it has resolved the arguments.
 */
record ExchangePropagatingInterceptor(HttpExchangeAdapter exchange) implements MethodInterceptor {

  /** Returns a handler for one request. Its bean is already a proxy, so it can be proxied. */
  static HandlerMethod createProxiedHandler(HandlerMethod handler, HttpExchangeAdapter exchange) {
    Object bean = handler.createWithResolvedBean().getBean();
    ProxyFactory proxy = new ProxyFactory();
    proxy.setTarget(bean);
    if (AopUtils.isJdkDynamicProxy(bean)) {
      proxy.setInterfaces(AopProxyUtils.proxiedUserInterfaces(bean));
    }
    proxy.addAdvice(new ExchangePropagatingInterceptor(exchange));
    return new HandlerMethod(proxy.getProxy(bean.getClass().getClassLoader()), handler.getMethod())
        .createWithValidateFlags();
  }

  @Override
  public @Nullable Object invoke(MethodInvocation invocation) throws Throwable {
    Runnable restore = exchange.makeCurrent();
    try {
      return invocation.proceed();
    } finally {
      restore.run();
    }
  }
}
