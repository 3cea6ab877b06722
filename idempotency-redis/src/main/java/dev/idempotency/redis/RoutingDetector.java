package dev.idempotency.redis;

import dev.idempotency.spi.StoreConfigurationException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Set;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.util.ReflectionUtils;

/**
 * Rejects a connection factory that may select a server or database by thread. The store uses one
 * keyspace for all threads, so the tenants of such a factory would replay each other's results.
 */
final class RoutingDetector {

  /** Compared by name, because each client is an optional dependency. */
  private static final Set<String> KNOWN_FACTORIES =
      Set.of(
          "org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory",
          "org.springframework.data.redis.connection.jedis.JedisConnectionFactory",
          "org.redisson.spring.data.connection.RedissonConnectionFactory");

  /** Methods that take no part in selecting a connection for the current thread. */
  private static final Set<String> NON_ROUTING_METHODS =
      Set.of(
          "afterPropertiesSet",
          "start",
          "stop",
          "destroy",
          "getPhase",
          "isAutoStartup",
          "createClient",
          "translateExceptionIfPossible",
          "equals",
          "hashCode",
          "toString");

  private RoutingDetector() {}

  static void requireNonRouting(RedisConnectionFactory factory) {
    Class<?> knownType = factory.getClass();
    while (knownType != null && !KNOWN_FACTORIES.contains(knownType.getName())) {
      knownType = knownType.getSuperclass();
    }
    if (knownType == null) {
      throw createException(factory, "is not a Lettuce, Jedis or Redisson factory");
    }
    for (Class<?> type = factory.getClass(); type != knownType; type = type.getSuperclass()) {
      for (Method method : type.getDeclaredMethods()) {
        if (!NON_ROUTING_METHODS.contains(method.getName()) && overrides(method, knownType)) {
          throw createException(factory, "overrides " + method.getName() + "()");
        }
      }
    }
  }

  private static boolean overrides(Method method, Class<?> superclass) {
    Method inherited =
        ReflectionUtils.findMethod(superclass, method.getName(), method.getParameterTypes());
    return inherited != null && !Modifier.isPrivate(inherited.getModifiers());
  }

  private static StoreConfigurationException createException(
      RedisConnectionFactory factory, String reason) {
    return new StoreConfigurationException(
        ("The RedisConnectionFactory %s %s, so it may route by tenant. The Redis store keeps all"
                + " records in one keyspace, where one tenant could receive another's result.")
            .formatted(factory.getClass().getName(), reason),
        "If the factory routes by tenant, put the tenant into each operation's scope, for example"
            + " with a TenantResolver bean. Then, or if it does not route, set"
            + " idempotency.redis.routing=false.",
        null);
  }
}
