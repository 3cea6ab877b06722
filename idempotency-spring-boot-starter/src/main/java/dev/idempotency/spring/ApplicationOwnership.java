package dev.idempotency.spring;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.jdbc.JdbcStore;
import dev.idempotency.mongodb.MongoStore;
import dev.idempotency.r2dbc.R2dbcStore;
import dev.idempotency.redis.RedisStore;
import java.net.URLEncoder;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;
import org.springframework.util.StringUtils;

/**
 * Keeps two applications from replaying each other's records. A table name or key prefix that is
 * set explicitly, even to its default, may be shared.
 */
final class ApplicationOwnership {

  private static final String KEY_PREFIX = "idempotency.redis.key-prefix";
  private static final String DELETE_ROW =
      "DELETE FROM %s WHERE operation = 'idempotency.application'";

  private final Binder binder;
  private final @Nullable String applicationName;

  ApplicationOwnership(Environment environment, ConfigurableListableBeanFactory beanFactory) {
    this.binder = Binder.get(environment);
    String name = environment.getProperty("spring.application.name");
    this.applicationName =
        StringUtils.hasText(name) ? name.strip() : findMainClassName(beanFactory);
  }

  /** Unlike the JVM's main class, this one is the same in a jar, in a war and in tests. */
  private static @Nullable String findMainClassName(ConfigurableListableBeanFactory beanFactory) {
    for (String name : beanFactory.getBeanDefinitionNames()) {
      Class<?> type = beanFactory.getMergedBeanDefinition(name).getResolvableType().resolve();
      if (type != null
          && AnnotatedElementUtils.isAnnotated(
              ClassUtils.getUserClass(type), SpringBootConfiguration.class)) {
        return ClassUtils.getUserClass(type).getName();
      }
    }
    return null;
  }

  void verifyOwner(JdbcStore store) {
    verifyOwner(
        "idempotency.jdbc.table-name",
        store.getTableName(),
        store::findApplication,
        store::registerApplication,
        DELETE_ROW);
  }

  void verifyOwner(R2dbcStore store) {
    verifyOwner(
        "idempotency.r2dbc.table-name",
        store.getTableName(),
        store::findApplication,
        store::registerApplication,
        DELETE_ROW);
  }

  void verifyOwner(RedisStore store) {
    verifyOwner(
        KEY_PREFIX,
        store.getKeyPrefix(),
        store::findApplication,
        store::registerApplication,
        "redis-cli DEL '%s%%application'");
  }

  void verifyOwner(MongoStore store) {
    verifyOwner(
        "idempotency.mongodb.collection-name",
        store.getCollectionName(),
        store::findApplication,
        store::registerApplication,
        "db.getCollection('%s').deleteOne({operation: 'idempotency.application'})");
  }

  /**
   * Registers this application as the owner of the records under {@code value}, or throws if
   * another one is.
   *
   * @param deleteCommand the format of the command that deletes the marker of {@code value}
   */
  private void verifyOwner(
      String property,
      String value,
      Supplier<Optional<String>> findOwner,
      UnaryOperator<String> register,
      String deleteCommand) {
    if (isSetTo(property, value)) {
      return;
    }
    Optional<String> owner =
        applicationName == null ? findOwner.get() : Optional.of(register.apply(applicationName));
    if (owner.isPresent() && !owner.get().equals(applicationName)) {
      throw new IdempotencyConfigurationException(
          "The records under %s='%s' belong to the application '%s', but the name of this one (spring.application.name, or else its main class) is %s."
              .formatted(
                  property,
                  value,
                  owner.get(),
                  applicationName == null ? "not set" : "'" + applicationName + "'"),
          ("Set %s to another value to separate the applications (in the store's bean, if you define it), or explicitly to '%s' to share"
                  + " records. If the name of the application has changed, delete the owner marker: %s")
              .formatted(property, value, deleteCommand.formatted(value)));
    }
  }

  /**
   * Returns the key prefix of cached records. It contains the application's name, because a cache
   * may evict an owner marker or be unreachable at start-up.
   */
  String getCacheKeyPrefix(String keyPrefix) {
    // An operation's name never starts with an unescaped percent sign in a key.
    String cachePrefix = keyPrefix + "%copy:";
    return applicationName == null || isSet(KEY_PREFIX)
        ? cachePrefix
        : cachePrefix + "%app:" + URLEncoder.encode(applicationName, UTF_8) + ":";
  }

  /** A store bean of the application may use another value than the property has. */
  private boolean isSetTo(String property, String value) {
    return binder
        .bind(property, String.class)
        .map(String::strip)
        .map(value.strip()::equals)
        .orElse(false);
  }

  private boolean isSet(String property) {
    return binder.bind(property, String.class).isBound();
  }
}
