package dev.idempotency.spring.observe;

import dev.idempotency.engine.Engine;
import dev.idempotency.internal.observation.IdempotencyListener;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.observation.ObservationRegistry;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/**
 * Auto-configuration for application events and, if Micrometer's registries exist, metrics and
 * traces.
 */
@AutoConfiguration(
    afterName = {
      "org.springframework.boot.micrometer.observation.autoconfigure.ObservationAutoConfiguration",
      "org.springframework.boot.micrometer.metrics.autoconfigure.CompositeMeterRegistryAutoConfiguration",
      // The equivalents in Spring Boot 3.
      "org.springframework.boot.actuate.autoconfigure.observation.ObservationAutoConfiguration",
      "org.springframework.boot.actuate.autoconfigure.metrics.CompositeMeterRegistryAutoConfiguration"
    })
public final class IdempotencyObservationAutoConfiguration {

  private IdempotencyObservationAutoConfiguration() {}

  @Bean
  @ConditionalOnMissingBean
  static IdempotencyListener idempotencyEvents(ApplicationEventPublisher publisher) {
    return new EventPublishingListener(publisher);
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(MeterRegistry.class)
  @ConditionalOnBean(MeterRegistry.class)
  static final class MicrometerConfiguration {

    private MicrometerConfiguration() {}

    @Bean
    @ConditionalOnMissingBean
    static IdempotencyListener idempotencyMetrics(
        ApplicationEventPublisher publisher,
        ObjectProvider<ObservationRegistry> observations,
        MeterRegistry meters) {
      return new MicrometerListener(
          publisher, observations.getIfAvailable(() -> ObservationRegistry.NOOP), meters);
    }

    @Bean
    static SmartInitializingSingleton idempotencyGauges(MeterRegistry meters, Engine idempotency) {
      return () -> StoreMeterBinder.register(meters, idempotency);
    }
  }
}
