package com.example.statistics;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.springframework.boot.builder.SpringApplicationBuilder;

class DemoTest {

  @Test
  void demoCountsExactlyWithEmbeddedServers() {
    try (var context =
        new SpringApplicationBuilder(StatisticsApplication.class)
            .initializers(new EmbeddedBroker())
            .run()) {
      assertThat(context.getBean(Demo.class).run()).isTrue();
    }
  }
}
