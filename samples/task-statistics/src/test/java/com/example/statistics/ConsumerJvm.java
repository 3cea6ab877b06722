package com.example.statistics;

import java.io.IOException;
import java.util.List;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.boot.SpringApplication;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.transaction.annotation.Transactional;

/** Runs the application in a child process that exits when its standard input closes. */
final class ConsumerJvm {

  private ConsumerJvm() {}

  /** The control case: {@link StatisticsListener} without {@code @IdempotentBatch}. */
  static class NonIdempotentListener {

    private final StatisticsMapper statistics;

    NonIdempotentListener(StatisticsMapper statistics) {
      this.statistics = statistics;
    }

    @KafkaListener(topics = "${statistics.topic}", batch = "true")
    @Transactional
    public void count(List<ItemResult> results) {
      Counts.aggregate(results).forEach(statistics::add);
    }
  }

  public static void main(String[] args) throws IOException {
    SpringApplication application = new SpringApplication(StatisticsApplication.class);
    if (System.getProperty("kind").equals("unguarded")) {
      BeanFactoryPostProcessor removeListener =
          beans -> ((BeanDefinitionRegistry) beans).removeBeanDefinition("statisticsListener");
      application.addPrimarySources(List.of(NonIdempotentListener.class));
      application.addInitializers(context -> context.addBeanFactoryPostProcessor(removeListener));
    }
    application.run(args);
    System.in.readAllBytes();
    Runtime.getRuntime().halt(0);
  }
}
