package dev.idempotency.spring.internal.web;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.scope.ScopedObject;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.aop.support.StaticMethodMatcherPointcut;
import org.springframework.beans.factory.config.SmartInstantiationAwareBeanPostProcessor;
import org.springframework.core.MethodIntrospector;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.scheduling.annotation.Async;
import org.springframework.stereotype.Controller;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils.MethodFilter;

/**
 * Adds the innermost advice, which acquires the claim, to controllers that already have a proxy. A
 * replay then passes their method security. Creates no proxy.
 *
 * <p>This post-processor is unordered, so it runs after those that add other advice.
 */
public final class PathAdvisorPostProcessor implements SmartInstantiationAwareBeanPostProcessor {

  private final MethodInterceptor advice;
  private final Map<Class<?>, Set<Method>> advised = new ConcurrentHashMap<>();

  public PathAdvisorPostProcessor(MethodInterceptor advice) {
    this.advice = advice;
  }

  /** The advice for a handler that is called on a thread that may block. */
  public static @Nullable Object claimAndProceed(MethodInvocation invocation) throws Throwable {
    HttpExchangeAdapter exchange = HttpExchangeAdapter.findCurrent();
    PathInvocation pathInvocation = exchange == null ? null : exchange.getPathInvocation();
    if (pathInvocation == null || !pathInvocation.isFor(invocation)) {
      return invocation.proceed();
    }
    pathInvocation.acquireClaim();
    return pathInvocation.invokeHandler(invocation::proceed);
  }

  @Override
  public Object getEarlyBeanReference(Object bean, String name) {
    return postProcessAfterInitialization(bean, name);
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    if (bean instanceof Advised outermost && !(bean instanceof ScopedObject)) {
      Advised proxy = outermost;
      while (AopProxyUtils.getSingletonTarget(proxy) instanceof Advised inner) {
        proxy = inner;
      }
      Class<?> type = ClassUtils.getUserClass(AopProxyUtils.ultimateTargetClass(bean));
      if (AnnotatedElementUtils.hasAnnotation(type, Controller.class) && !proxy.isFrozen()) {
        Set<Method> methods =
            advised.computeIfAbsent(type, PathAdvisorPostProcessor::findAdvisableHandlers);
        proxy.addAdvisor(
            new DefaultPointcutAdvisor(
                new StaticMethodMatcherPointcut() {
                  @Override
                  public boolean matches(Method method, Class<?> target) {
                    return methods.contains(AopUtils.getMostSpecificMethod(method, type));
                  }
                },
                advice));
      }
    }
    return bean;
  }

  /**
   * Excludes methods that a proxy cannot intercept, and {@code @Async} methods, whose thread has no
   * request.
   */
  private static Set<Method> findAdvisableHandlers(Class<?> type) {
    MethodFilter advisable =
        method ->
            HandlerMetadata.isHandler(type, method)
                && (method.getModifiers() & (Modifier.FINAL | Modifier.PRIVATE | Modifier.STATIC))
                    == 0
                && !AnnotatedElementUtils.hasAnnotation(method, Async.class)
                && !AnnotatedElementUtils.hasAnnotation(type, Async.class);
    return Set.copyOf(MethodIntrospector.selectMethods(type, advisable));
  }

  boolean hasAdvice(HandlerMetadata handler) {
    Method method = handler.method();
    return method != null && advised.getOrDefault(handler.type(), Set.of()).contains(method);
  }
}
