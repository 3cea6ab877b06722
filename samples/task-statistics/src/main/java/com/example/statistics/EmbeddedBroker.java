package com.example.statistics;

import java.util.Map;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.core.env.MapPropertySource;
import org.springframework.kafka.test.EmbeddedKafkaBroker;
import org.springframework.kafka.test.EmbeddedKafkaKraftBroker;

/**
 * Starts an embedded Kafka broker and enables the demo, unless bootstrap servers are configured.
 */
final class EmbeddedBroker implements ApplicationContextInitializer<GenericApplicationContext> {

  private static final String BOOTSTRAP_SERVERS_PROPERTY = "spring.kafka.bootstrap-servers";

  static EmbeddedKafkaBroker start() {
    EmbeddedKafkaBroker broker =
        new EmbeddedKafkaKraftBroker(1, 1)
            .brokerProperties(
                Map.of(
                    "offsets.topic.num.partitions", "1",
                    "group.min.session.timeout.ms", "1000"));
    broker.afterPropertiesSet();
    return broker;
  }

  @Override
  public void initialize(GenericApplicationContext context) {
    if (!context.getEnvironment().containsProperty(BOOTSTRAP_SERVERS_PROPERTY)) {
      EmbeddedKafkaBroker broker = start();
      context.getDefaultListableBeanFactory().registerDisposableBean("broker", broker);
      Map<String, Object> properties =
          Map.of(BOOTSTRAP_SERVERS_PROPERTY, broker.getBrokersAsString(), "statistics.demo", true);
      context
          .getEnvironment()
          .getPropertySources()
          .addLast(new MapPropertySource("embedded broker", properties));
    }
  }
}
