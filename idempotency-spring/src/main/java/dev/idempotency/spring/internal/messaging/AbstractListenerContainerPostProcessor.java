package dev.idempotency.spring.internal.messaging;

import dev.idempotency.Idempotent;
import dev.idempotency.IdempotentBatch;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.config.SmartInstantiationAwareBeanPostProcessor;
import org.springframework.core.PriorityOrdered;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Intercepts each listener container between its creation and its registration. At that point the
 * application has configured it, with any container factory, and it has not started.
 */
public abstract class AbstractListenerContainerPostProcessor
    implements SmartInstantiationAwareBeanPostProcessor, PriorityOrdered {

  private final Class<?> registryType;

  protected AbstractListenerContainerPostProcessor(Class<?> registryType) {
    this.registryType = registryType;
  }

  /** Returns whether {@code endpoint} has an idempotent listener method. */
  protected abstract boolean isIdempotentEndpoint(Object endpoint);

  /** Configures the {@code container} of an idempotent endpoint. */
  protected abstract void configureContainer(Object container);

  @Override
  public int getOrder() {
    return LOWEST_PRECEDENCE;
  }

  /** Lets ahead-of-time processing generate the proxy class, which a native image cannot do. */
  @Override
  public Class<?> determineBeanType(Class<?> beanClass, String name) {
    return registryType.isAssignableFrom(beanClass)
        ? createProxyFactory(beanClass).getProxyClass(beanClass.getClassLoader())
        : beanClass;
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    if (!registryType.isInstance(bean)) {
      return bean;
    }
    ProxyFactory factory = createProxyFactory(bean.getClass());
    factory.setTarget(bean);
    return factory.getProxy(bean.getClass().getClassLoader());
  }

  private ProxyFactory createProxyFactory(Class<?> registryClass) {
    ProxyFactory factory = new ProxyFactory();
    factory.setTargetClass(registryClass);
    factory.setProxyTargetClass(true);
    factory.addAdvice((MethodInterceptor) this::interceptRegistration);
    return factory;
  }

  private @Nullable Object interceptRegistration(MethodInvocation invocation) throws Throwable {
    if (invocation.getMethod().getName().equals("registerListenerContainer")
        && isIdempotentEndpoint(invocation.getArguments()[0])) {
      Object[] arguments = invocation.getArguments();
      arguments[1] = InterfaceProxies.createProxy(arguments[1], this::interceptCreation);
    }
    return invocation.proceed();
  }

  private @Nullable Object interceptCreation(MethodInvocation invocation) throws Throwable {
    Object container = invocation.proceed();
    if (container != null && invocation.getMethod().getName().equals("createListenerContainer")) {
      configureContainer(container);
    }
    return container;
  }

  /**
   * Returns whether {@code method} is idempotent. If it is null, as for a class-level listener, any
   * method of {@code bean} counts.
   */
  public static boolean hasIdempotentMethod(Object bean, @Nullable Method method) {
    Class<?> type = AopProxyUtils.ultimateTargetClass(bean);
    Stream<Method> methods =
        method == null
            ? Arrays.stream(ReflectionUtils.getUniqueDeclaredMethods(type))
            : Stream.of(AopUtils.getMostSpecificMethod(method, type));
    return methods.anyMatch(candidate ->
        AnnotatedElementUtils.hasAnnotation(candidate, Idempotent.class)
            || AnnotatedElementUtils.hasAnnotation(candidate, IdempotentBatch.class));
  }
}
