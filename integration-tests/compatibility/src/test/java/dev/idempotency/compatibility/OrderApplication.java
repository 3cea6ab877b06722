package dev.idempotency.compatibility;

import dev.idempotency.compatibility.OrderControllers.AnnotatedController;
import dev.idempotency.compatibility.OrderControllers.BusinessKeyController;
import dev.idempotency.compatibility.OrderControllers.PathsController;
import dev.idempotency.compatibility.WebConfigurations.ReactiveJwtConfiguration;
import dev.idempotency.compatibility.WebConfigurations.ServletJwtConfiguration;
import java.util.Base64;
import java.util.List;
import org.springframework.boot.Banner;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.SmartClassLoader;
import org.springframework.core.io.DefaultResourceLoader;
import org.springframework.util.ClassUtils;

/** A running instance of the application. It uses only API that every release has. */
record OrderApplication(ConfigurableApplicationContext context) implements AutoCloseable {

  @Configuration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  static class RootConfiguration {}

  /**
   * Starts the application. It can always decrypt outcomes.
   *
   * @param encrypt whether new outcomes are encrypted
   */
  static OrderApplication start(
      ApplicationVariant variant, List<String> storeProperties, boolean encrypt) {
    SpringApplicationBuilder builder =
        new SpringApplicationBuilder(
                ExecutionRecorder.class,
                OrderService.class,
                PathsController.class,
                BusinessKeyController.class)
            .bannerMode(Banner.Mode.OFF)
            .properties(
                "spring.application.name=orders",
                "server.address=127.0.0.1",
                "server.port=0",
                "server.shutdown=immediate",
                "spring.data.redis.repositories.enabled=false",
                "spring.datasource.hikari.minimum-idle=1",
                "idempotency.store-timeout=30s",
                "idempotency.max-wait=0s",
                "idempotency.http.paths=/paths/**",
                "idempotency.limits.max-result-size=" + ExecutionRecorder.MAX_RESULT_BYTES + "B",
                "idempotency.encryption.keys.k1="
                    + Base64.getEncoder().encodeToString(new byte[32]),
                "idempotency.encryption.active-key=" + (encrypt ? "k1" : "none"))
            .properties(storeProperties.toArray(String[]::new));
    switch (variant) {
      case TOMCAT -> builder.sources(AnnotatedController.class, ServletJwtConfiguration.class);
      case NETTY ->
          builder
              .web(WebApplicationType.REACTIVE)
              .sources(
                  AnnotatedController.class,
                  ReactiveJwtConfiguration.class,
                  loadNettyFactoryClass());
      case TOMCAT_WITHOUT_SECURITY ->
          builder
              .resourceLoader(new DefaultResourceLoader(new SecurityHidingClassLoader()))
              .properties("idempotency.http.shared=true");
    }
    return new OrderApplication(builder.sources(RootConfiguration.class).run());
  }

  <T> T getBean(Class<T> type) {
    return context.getBean(type);
  }

  ExecutionRecorder getRecorder() {
    return getBean(ExecutionRecorder.class);
  }

  int getPort() {
    return context.getEnvironment().getRequiredProperty("local.server.port", Integer.class);
  }

  @Override
  public void close() {
    context.close();
  }

  /** With both servers on the class path, Spring Boot would select Tomcat. */
  private static Class<?> loadNettyFactoryClass() {
    String boot4 = "org.springframework.boot.reactor.netty.NettyReactiveWebServerFactory";
    String boot3 = "org.springframework.boot.web.embedded.netty.NettyReactiveWebServerFactory";
    return ClassUtils.resolveClassName(ClassUtils.isPresent(boot4, null) ? boot4 : boot3, null);
  }

  private static final class SecurityHidingClassLoader extends ClassLoader
      implements SmartClassLoader {

    SecurityHidingClassLoader() {
      super(OrderApplication.class.getClassLoader());
    }

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
      if (name.startsWith("org.springframework.security.")) {
        throw new ClassNotFoundException(name);
      }
      return super.loadClass(name, resolve);
    }

    /** Proxies of package-private classes must be defined in those classes' loader. */
    @Override
    public ClassLoader getOriginalClassLoader() {
      return getParent();
    }
  }
}
