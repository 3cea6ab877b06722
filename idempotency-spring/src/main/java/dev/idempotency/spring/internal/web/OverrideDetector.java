package dev.idempotency.spring.internal.web;

import java.lang.reflect.Method;
import java.util.Set;
import java.util.function.Predicate;

/** Detects whether a wrapper class overrides one of a set of methods. Results are cached. */
public final class OverrideDetector extends ClassValue<Boolean> {

  private final Set<String> methodNames;
  private final Predicate<Class<?>> isTransparent;

  /**
   * Creates a detector of the public methods in {@code methodNames}.
   *
   * @param isTransparent accepts the declaring classes whose implementations only delegate
   */
  public OverrideDetector(Set<String> methodNames, Predicate<Class<?>> isTransparent) {
    this.methodNames = methodNames;
    this.isTransparent = isTransparent;
  }

  public boolean isOverriddenBy(Object wrapper) {
    return get(wrapper.getClass());
  }

  @Override
  protected Boolean computeValue(Class<?> type) {
    boolean found = false;
    for (Method method : type.getMethods()) {
      if (methodNames.contains(method.getName())) {
        if (!isTransparent.test(method.getDeclaringClass())) {
          return true;
        }
        found = true;
      }
    }
    return !found; // A native image may have no metadata for the class.
  }
}
