package com.example.dialect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.idempotency.Idempotent;
import dev.idempotency.jdbc.JdbcDialect;
import dev.idempotency.spring.IdempotencyAutoConfiguration;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.aop.AopAutoConfiguration;
import org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration;
import org.springframework.boot.jdbc.autoconfigure.DataSourceTransactionManagerAutoConfiguration;
import org.springframework.boot.jdbc.autoconfigure.JdbcTemplateAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.transaction.autoconfigure.TransactionAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.annotation.Transactional;

class DialectBeanTest {

  private final ApplicationContextRunner runner =
      new ApplicationContextRunner()
          .withConfiguration(
              AutoConfigurations.of(
                  AopAutoConfiguration.class,
                  DataSourceAutoConfiguration.class,
                  DataSourceTransactionManagerAutoConfiguration.class,
                  JdbcTemplateAutoConfiguration.class,
                  TransactionAutoConfiguration.class,
                  IdempotencyAutoConfiguration.class))
          .withBean(OrderService.class)
          .withPropertyValues(
              "spring.application.name=shop",
              "spring.datasource.url=jdbc:hsqldb:mem:%s;hsqldb.tx=mvcc"
                  .formatted(UUID.randomUUID()),
              "idempotency.store=jdbc",
              "idempotency.store-timeout=20s");

  static class DialectConfiguration {
    @Bean
    JdbcDialect hsqldbDialect() {
      return new HsqldbDialect();
    }
  }

  static class OrderService {
    private final JdbcTemplate jdbc;

    OrderService(JdbcTemplate jdbc) {
      this.jdbc = jdbc;
    }

    @Idempotent(name = "orders.place", key = "#id")
    @Transactional
    public UUID placeOrder(String id, int quantity) {
      jdbc.update("INSERT INTO orders VALUES (?)", quantity);
      if (quantity < 1) {
        throw new IllegalArgumentException("quantity must be positive, but is " + quantity);
      }
      return UUID.randomUUID();
    }
  }

  @Test
  void starterUsesDialectBean() {
    runner
        .withUserConfiguration(DialectConfiguration.class)
        .run(context -> {
          OrderService orders = context.getBean(OrderService.class);
          JdbcTemplate jdbc = context.getBean(JdbcTemplate.class);
          jdbc.execute("CREATE TABLE orders (quantity INTEGER)");

          assertThatIllegalArgumentException().isThrownBy(() -> orders.placeOrder("a", 0));
          assertThat(orders.placeOrder("a", 2)).isEqualTo(orders.placeOrder("a", 2));
          assertThat(jdbc.queryForList("SELECT quantity FROM orders", Integer.class))
              .containsExactly(2);
          assertThat(
                  jdbc.queryForList(
                      "SELECT status FROM idempotency_record WHERE idempotency_key = 'a'",
                      String.class))
              .containsExactly("COMPLETED");
        });
  }

  @Test
  void errorForUnknownDatabaseNamesGuide() {
    runner.run(context ->
        assertThat(context)
            .getFailure()
            .hasStackTraceContaining("does not support HSQL Database Engine")
            .hasStackTraceContaining("docs/writing-a-dialect.md"));
  }
}
