package dev.idempotency.spring.internal.identity;

import dev.idempotency.IdempotencyConfigurationException;
import java.lang.reflect.Method;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;

/** Calls no-argument methods that are protected, or belong to a library that is no dependency. */
final class Getters {

  private Getters() {}

  static Supplier<@Nullable Object> bindGetter(Object target, String methodName) {
    Method method = findGetter(target.getClass(), methodName);
    return () -> ReflectionUtils.invokeMethod(method, target);
  }

  static Method findGetter(Class<?> type, String methodName) {
    Method method = ReflectionUtils.findMethod(type, methodName);
    if (method == null) {
      throw new IdempotencyConfigurationException(
          "The tenant cannot be read, because %s has no method %s()."
              .formatted(type.getName(), methodName),
          "Use a release of that library that has the method. In a native image, register it for reflection.");
    }
    ReflectionUtils.makeAccessible(method);
    return method;
  }
}
