package dev.idempotency.spring;

import dev.idempotency.spring.internal.amqp.RabbitListenerContainerPostProcessor;
import dev.idempotency.spring.internal.jms.JmsListenerContainerPostProcessor;
import dev.idempotency.spring.internal.kafka.KafkaListenerContainerPostProcessor;
import dev.idempotency.spring.internal.kafka.KafkaRuntimeHints;
import dev.idempotency.spring.internal.rocketmq.RocketMqListenerContainerPostProcessor;
import org.springframework.amqp.rabbit.listener.RabbitListenerEndpointRegistry;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.ImportRuntimeHints;
import org.springframework.context.annotation.Role;
import org.springframework.kafka.config.KafkaListenerEndpointRegistry;

/** Auto-configuration for the containers of idempotent message listeners. */
@AutoConfiguration
public final class IdempotencyMessagingAutoConfiguration {

  private IdempotencyMessagingAutoConfiguration() {}

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(KafkaListenerEndpointRegistry.class)
  @ImportRuntimeHints(KafkaRuntimeHints.class)
  static final class KafkaConfiguration {

    private KafkaConfiguration() {}

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static KafkaListenerContainerPostProcessor idempotencyKafkaContainers() {
      return new KafkaListenerContainerPostProcessor();
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(RabbitListenerEndpointRegistry.class)
  static final class RabbitConfiguration {

    private RabbitConfiguration() {}

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static RabbitListenerContainerPostProcessor idempotencyRabbitContainers() {
      return new RabbitListenerContainerPostProcessor();
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(
      name = {"jakarta.jms.Message", "org.springframework.jms.config.JmsListenerEndpointRegistry"})
  static final class JmsConfiguration {

    private JmsConfiguration() {}

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static JmsListenerContainerPostProcessor idempotencyJmsContainers() {
      return new JmsListenerContainerPostProcessor();
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = "org.apache.rocketmq.spring.support.DefaultRocketMQListenerContainer")
  static final class RocketMqConfiguration {

    private RocketMqConfiguration() {}

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static RocketMqListenerContainerPostProcessor idempotencyRocketMqContainers() {
      return new RocketMqListenerContainerPostProcessor();
    }
  }
}
