package dev.idempotency.spring.actuate;

import dev.idempotency.Operator;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;

/** Auto-configuration for {@link IdempotencyEndpoint}, if Actuator is present and exposes it. */
@AutoConfiguration
@ConditionalOnClass(ConditionalOnAvailableEndpoint.class)
public final class IdempotencyEndpointAutoConfiguration {

  private IdempotencyEndpointAutoConfiguration() {}

  @Bean
  @ConditionalOnMissingBean
  @ConditionalOnAvailableEndpoint
  static IdempotencyEndpoint idempotencyEndpoint(Operator idempotencyOperator) {
    return new IdempotencyEndpoint(idempotencyOperator);
  }
}
