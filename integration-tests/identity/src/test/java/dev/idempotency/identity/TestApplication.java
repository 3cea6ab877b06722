package dev.idempotency.identity;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.RequestMismatchException;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.springframework.boot.Banner;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.AutoConfigurationPackage;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Configuration;

/** A running application, by default on an H2 database of its own and without JPA. */
record TestApplication(ConfigurableApplicationContext context) implements AutoCloseable {

  private static final String JPA_AUTO_CONFIGURATIONS =
      "org.springframework.boot.hibernate.autoconfigure.HibernateJpaAutoConfiguration,"
          + "org.springframework.boot.autoconfigure.orm.jpa.HibernateJpaAutoConfiguration";

  @Configuration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  @AutoConfigurationPackage
  static class RootConfiguration {}

  static TestApplication start(String store, List<Class<?>> beans, String... properties) {
    return start(WebApplicationType.NONE, store, beans, properties);
  }

  static TestApplication start(
      WebApplicationType type, String store, List<Class<?>> beans, String... properties) {
    List<Class<?>> sources = new ArrayList<>(beans);
    sources.add(RootConfiguration.class);
    Server redis = Server.getShared(ServerKind.REDIS);
    return new TestApplication(
        new SpringApplicationBuilder(sources.toArray(Class<?>[]::new))
            .web(type)
            .bannerMode(Banner.Mode.OFF)
            .properties(
                "server.address=127.0.0.1",
                "server.port=0",
                "server.shutdown=immediate",
                "spring.autoconfigure.exclude=" + JPA_AUTO_CONFIGURATIONS,
                "spring.data.jpa.repositories.enabled=false",
                "spring.data.redis.repositories.enabled=false",
                "spring.data.redis.host=" + redis.host(),
                "spring.data.redis.port=" + redis.port(),
                "spring.datasource.url=" + createDatabaseUrl(),
                "idempotency.jdbc.initialize-schema=always",
                "idempotency.store-timeout=30s",
                "idempotency.store=" + store)
            .properties(properties)
            .run());
  }

  static String createDatabaseUrl() {
    return "jdbc:h2:mem:" + createUniqueId() + ";DB_CLOSE_DELAY=-1";
  }

  static String createUniqueId() {
    return UUID.randomUUID().toString();
  }

  static void assertMismatch(ThrowingCallable call) {
    assertThatExceptionOfType(RequestMismatchException.class).isThrownBy(call);
  }

  static void assertConfigurationError(ThrowingCallable call, String... messageParts) {
    assertThatThrownBy(call)
        .satisfies(thrown -> {
          Throwable cause = thrown;
          while (!(cause instanceof IdempotencyConfigurationException)
              && cause.getCause() != null) {
            cause = cause.getCause();
          }
          assertThat(cause)
              .isInstanceOf(IdempotencyConfigurationException.class)
              .hasMessageContainingAll(messageParts);
        });
  }

  <T> T getBean(Class<T> type) {
    return context.getBean(type);
  }

  @Override
  public void close() {
    context.close();
  }
}
