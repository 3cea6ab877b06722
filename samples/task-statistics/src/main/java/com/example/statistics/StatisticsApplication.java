package com.example.statistics;

import org.apache.kafka.clients.admin.NewTopic;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.kafka.config.TopicBuilder;

/** Consumes item results. If no broker is configured, runs the demo and exits. */
@SpringBootApplication
public class StatisticsApplication {

  @Bean
  NewTopic resultsTopic(@Value("${statistics.topic}") String topic) {
    return TopicBuilder.name(topic).partitions(4).build();
  }

  public static void main(String[] args) {
    SpringApplication application = new SpringApplication(StatisticsApplication.class);
    application.addInitializers(new EmbeddedBroker());
    var context = application.run(args);
    if (context.getEnvironment().getProperty("statistics.demo", boolean.class, false)) {
      boolean exact = context.getBean(Demo.class).run();
      System.exit(SpringApplication.exit(context, () -> exact ? 0 : 1));
    }
  }
}
