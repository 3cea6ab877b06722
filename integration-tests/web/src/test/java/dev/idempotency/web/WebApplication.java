package dev.idempotency.web;

import java.util.ArrayList;
import java.util.List;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.Banner;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.http.client.ReactorResourceFactory;
import org.springframework.util.ClassUtils;

/** A running application on a real server. */
record WebApplication(ConfigurableApplicationContext context) implements AutoCloseable {

  @Configuration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  static class Root {

    /** Closing Netty's global event loops would also stop the shared server. */
    @Bean
    static BeanPostProcessor dedicatedEventLoops() {
      return new BeanPostProcessor() {
        @Override
        public Object postProcessBeforeInitialization(Object bean, String name) {
          if (bean instanceof ReactorResourceFactory resources) {
            resources.setUseGlobalResources(false);
          }
          return bean;
        }
      };
    }
  }

  static WebApplication start(WebApplicationType type, List<Class<?>> beans, String... properties) {
    List<Class<?>> sources = new ArrayList<>(beans);
    if (type == WebApplicationType.REACTIVE) {
      sources.add(resolveNettyFactory()); // Boot prefers Tomcat if both are on the class path.
    }
    sources.add(Root.class);
    return new WebApplication(
        new SpringApplicationBuilder(sources.toArray(Class<?>[]::new))
            .web(type)
            .bannerMode(Banner.Mode.OFF)
            .properties(
                "server.address=127.0.0.1",
                "server.port=0",
                "server.shutdown=immediate",
                "spring.data.redis.repositories.enabled=false",
                "spring.datasource.hikari.minimum-idle=1",
                "idempotency.jdbc.initialize-schema=always")
            .properties(properties)
            .run());
  }

  private static Class<?> resolveNettyFactory() {
    String boot4 = "org.springframework.boot.reactor.netty.NettyReactiveWebServerFactory";
    String boot3 = "org.springframework.boot.web.embedded.netty.NettyReactiveWebServerFactory";
    return ClassUtils.resolveClassName(ClassUtils.isPresent(boot4, null) ? boot4 : boot3, null);
  }

  <T> T getBean(Class<T> type) {
    return context.getBean(type);
  }

  int port() {
    return context.getEnvironment().getRequiredProperty("local.server.port", Integer.class);
  }

  @Override
  public void close() {
    context.close();
  }
}
