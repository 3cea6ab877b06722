package dev.idempotency.spring.internal.aop;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.Idempotent;
import dev.idempotency.spring.internal.identity.SpringIdentityResolver;
import java.lang.reflect.Modifier;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.core.Ordered;
import org.springframework.core.PriorityOrdered;

/**
 * Fails the start-up if an {@code @Idempotent} method would not be intercepted, or has an invalid
 * declaration.
 */
final class IdempotentMethodValidator
    implements BeanPostProcessor, PriorityOrdered, SmartInitializingSingleton {

  private final ConfigurableListableBeanFactory beanFactory;
  private final Map<String, List<IdempotentMethodMetadata>> metadataByBeanName =
      new ConcurrentHashMap<>();
  private final Set<String> proxiedBeanNames = ConcurrentHashMap.newKeySet();

  IdempotentMethodValidator(ConfigurableListableBeanFactory beanFactory) {
    this.beanFactory = beanFactory;
  }

  /**
   * {@code PriorityOrdered}, so that this also processes the dependencies of other post-processors.
   */
  @Override
  public int getOrder() {
    return Ordered.LOWEST_PRECEDENCE;
  }

  @Override
  public Object postProcessBeforeInitialization(Object bean, String name) {
    List<IdempotentMethodMetadata> methodMetadata =
        IdempotentMethodMetadata.findAll(bean.getClass());
    if (!methodMetadata.isEmpty()) {
      methodMetadata.forEach(IdempotentMethodMetadata::validateProxyable);
      metadataByBeanName.put(name, methodMetadata);
    }
    return bean;
  }

  void registerProxiedBean(String beanName, List<IdempotentMethodMetadata> methodMetadata) {
    proxiedBeanNames.add(beanName);
    metadataByBeanName.put(beanName, methodMetadata);
  }

  @Override
  public void afterSingletonsInstantiated() {
    MethodInvokerRegistry invokerRegistry = beanFactory.getBean(MethodInvokerRegistry.class);
    metadataByBeanName.forEach((name, methodMetadata) -> {
      if (!proxiedBeanNames.contains(name)) {
        throw IdempotentMarkerAdvisor.createNotProxiedException(methodMetadata.getFirst());
      }
      validateMethods(methodMetadata, invokerRegistry);
    });
    rejectDuplicateBeans();
    // Lazy and scoped beans are checked by their type, without being created.
    for (String name : beanFactory.getBeanDefinitionNames()) {
      Class<?> type = beanFactory.containsSingleton(name) ? null : beanFactory.getType(name, false);
      if (type != null && !Modifier.isAbstract(type.getModifiers())) {
        validateMethods(IdempotentMethodMetadata.findAll(type), invokerRegistry);
      }
    }
    beanFactory.getBean(SpringIdentityResolver.class).inspectPersistenceBeans();
  }

  /**
   * Two beans of one class have the same operation names, so each would replay the other's results.
   */
  private void rejectDuplicateBeans() {
    Map<IdempotentMethodMetadata, String> beanNameByMethod = new HashMap<>();
    for (String name : beanFactory.getSingletonNames()) {
      for (IdempotentMethodMetadata metadata : metadataByBeanName.getOrDefault(name, List.of())) {
        String conflictingBeanName = beanNameByMethod.put(metadata, name);
        if (conflictingBeanName != null && metadata.annotation().scope().isBlank()) {
          throw new IdempotencyConfigurationException(
              "The beans '%s' and '%s' both have %s, so they would replay each other's results."
                  .formatted(conflictingBeanName, name, metadata),
              "Set scope to an expression that distinguishes their calls, or to a string literal to share records.");
        }
      }
    }
  }

  private void validateMethods(
      List<IdempotentMethodMetadata> methodMetadata, MethodInvokerRegistry invokerRegistry) {
    if (!methodMetadata.isEmpty()) {
      methodMetadata.forEach(invokerRegistry::getInvoker);
      SelfInvocationDetector.rejectSelfInvocations(methodMetadata);
      methodMetadata.forEach(this::verifyDefaultScope);
    }
  }

  private void verifyDefaultScope(IdempotentMethodMetadata metadata) {
    Idempotent annotation = metadata.annotation();
    boolean shared =
        DefaultInvokerFactory.findFactories(metadata).getFirst().isShared(metadata, beanFactory);
    if (annotation.scope().isBlank() && !shared) {
      beanFactory
          .getBean(SpringIdentityResolver.class)
          .verifyUnscopedOperation(metadata.getOperationName());
    }
  }
}
