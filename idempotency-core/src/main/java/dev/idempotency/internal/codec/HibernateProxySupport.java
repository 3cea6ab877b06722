package dev.idempotency.internal.codec;

import dev.idempotency.internal.reflect.FieldScanner;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Loads Hibernate proxies and lazy fields by reflection. The first caller could read lazy state, so
 * the replay must contain it.
 */
final class HibernateProxySupport {

  private static final String PROXY_INTERFACE = "org.hibernate.proxy.HibernateProxy";
  private static final String MANAGED_INTERFACE_PREFIX = "org.hibernate.engine.spi.Managed";

  private HibernateProxySupport() {}

  /**
   * Returns a serializer for the target of a proxy, or null if {@code type} is not a proxy class.
   */
  static @Nullable ValueSerializer findSerializer(Class<?> type, TypeBinding binding) {
    Class<?> proxy =
        Stream.of(type.getInterfaces())
            .filter(i -> i.getName().equals(PROXY_INTERFACE))
            .findAny()
            .orElse(null);
    if (proxy == null) {
      return null;
    }
    try {
      Method initializer = proxy.getMethod("getHibernateLazyInitializer");
      Method implementation = initializer.getReturnType().getMethod("getImplementation");
      return (value, out) -> {
        Object entity = invokeMethod(implementation, invokeMethod(initializer, value));
        binding.getSerializer(entity.getClass()).write(entity, out);
      };
    } catch (NoSuchMethodException e) {
      throw SerializationException.wrap(e);
    }
  }

  private static Object invokeMethod(Method method, Object target) {
    try {
      return method.invoke(target);
    } catch (ReflectiveOperationException e) {
      throw SerializationException.wrap(e);
    }
  }

  /** Returns the enhanced accessor that loads {@code field}, or null if there is none. */
  static @Nullable Method findLazyLoader(Field field) {
    if (Stream.of(field.getDeclaringClass().getInterfaces())
        .noneMatch(i -> i.getName().startsWith(MANAGED_INTERFACE_PREFIX))) {
      return null;
    }
    String name = FieldScanner.HIBERNATE_MEMBER_PREFIX + "read_" + field.getName();
    return Stream.of(field.getDeclaringClass().getDeclaredMethods())
        .filter(method -> method.getName().equals(name) && method.trySetAccessible())
        .findAny()
        .orElse(null);
  }
}
