package dev.idempotency.spring.internal.transaction;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.Method;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.PointcutAdvisor;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.NoSuchBeanDefinitionException;
import org.springframework.transaction.TransactionManager;
import org.springframework.transaction.interceptor.TransactionAspectSupport;
import org.springframework.transaction.interceptor.TransactionAttribute;
import org.springframework.transaction.interceptor.TransactionAttributeSource;
import org.springframework.transaction.interceptor.TransactionInterceptor;
import org.springframework.util.ReflectionUtils;

/** The interceptor that demarcates a method's transaction, with the method's attribute. */
public record TransactionAdvice(
    TransactionAspectSupport interceptor, TransactionAttribute attribute) {

  /** Spring's selection of the manager. It is protected, and has no public equivalent. */
  public static final Method DETERMINE_MANAGER =
      requireNonNull(
          ReflectionUtils.findMethod(
              TransactionAspectSupport.class,
              "determineTransactionManager",
              TransactionAttribute.class,
              Class.class));

  static {
    ReflectionUtils.makeAccessible(DETERMINE_MANAGER);
  }

  /** Returns the innermost transaction advice of {@code method}, or null if it has none. */
  static @Nullable TransactionAdvice find(
      BeanFactory beanFactory, Method method, Class<?> targetClass) {
    List<Advisor> advisors =
        beanFactory
            .getBeanProvider(Advisor.class)
            .orderedStream()
            .filter(advisor -> advisor.getAdvice() instanceof TransactionAspectSupport)
            .toList();
    Stream<TransactionAspectSupport> advised =
        advisors.reversed().stream()
            .filter(advisor -> matches(advisor, method, targetClass))
            .map(advisor -> (TransactionAspectSupport) advisor.getAdvice());
    // AspectJ weaving and BeanNameAutoProxyCreator apply an interceptor without an advisor bean.
    Stream<TransactionAspectSupport> standalone =
        beanFactory.getBeanProvider(TransactionAspectSupport.class).stream()
            .filter(
                bean -> advisors.stream().noneMatch(advisor -> bean.equals(advisor.getAdvice())));
    return Stream.concat(advised, standalone)
        .map(interceptor -> create(interceptor, method, targetClass))
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(null);
  }

  /** Returns the advice that {@code @Transactional} with {@code attribute} would get. */
  static TransactionAdvice createDefault(BeanFactory beanFactory, TransactionAttribute attribute) {
    String name = "transactionInterceptor";
    if (beanFactory.containsBean(name)
        && beanFactory.getBean(name) instanceof TransactionAspectSupport bean) {
      return new TransactionAdvice(bean, attribute);
    }
    TransactionInterceptor interceptor = new TransactionInterceptor();
    interceptor.setBeanFactory(beanFactory);
    return new TransactionAdvice(interceptor, attribute);
  }

  private static boolean matches(Advisor advisor, Method method, Class<?> targetClass) {
    return !(advisor instanceof PointcutAdvisor pointcutAdvisor)
        || (pointcutAdvisor.getPointcut().getClassFilter().matches(targetClass)
            && pointcutAdvisor.getPointcut().getMethodMatcher().matches(method, targetClass));
  }

  private static @Nullable TransactionAdvice create(
      TransactionAspectSupport interceptor, Method method, Class<?> targetClass) {
    TransactionAttributeSource source = interceptor.getTransactionAttributeSource();
    TransactionAttribute attribute =
        source == null ? null : source.getTransactionAttribute(method, targetClass);
    return attribute == null ? null : new TransactionAdvice(interceptor, attribute);
  }

  /** Returns the manager that the interceptor selects, or null if none or several qualify. */
  @Nullable TransactionManager determineManager(@Nullable Class<?> targetClass) {
    try {
      return (TransactionManager)
          ReflectionUtils.invokeMethod(DETERMINE_MANAGER, interceptor, attribute, targetClass);
    } catch (NoSuchBeanDefinitionException _) {
      return null;
    }
  }
}
