package dev.idempotency.messaging;

import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.Banner;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** A consumer that adds the number in each message to a counter. */
@EnableAutoConfiguration
class CounterApplication {

  static final int COUNTER_COUNT = 100;
  static final String BLOCKED = "Blocked";

  private final AtomicInteger invocationCount = new AtomicInteger();
  private final AtomicInteger blockedCount = new AtomicInteger();
  private final JdbcTemplate jdbc;
  private final boolean blocks;

  CounterApplication(JdbcTemplate jdbc, @Value("${blocks:false}") boolean blocks) {
    this.jdbc = jdbc;
    this.blocks = blocks;
  }

  /** Runs a consumer that blocks two of its calls. The arguments are properties. */
  static void main(String[] arguments) {
    ChildJvm.haltWithParent(() -> {});
    System.setProperty("blocks", "true");
    start(List.of(arguments));
  }

  static ConfigurableApplicationContext start(List<String> properties) {
    return new SpringApplicationBuilder(CounterApplication.class)
        .bannerMode(Banner.Mode.OFF)
        .properties(
            "spring.data.redis.repositories.enabled=false",
            "idempotency.store=jdbc",
            "idempotency.store-timeout=20s",
            "idempotency.jdbc.initialize-schema=always")
        .properties(properties.toArray(String[]::new))
        .run();
  }

  /** If {@code blocks}, one call never acknowledges its commit, and one never commits. */
  void add(int number) {
    jdbc.update(
        "UPDATE counter SET total = total + ? WHERE id = ?", number, number % COUNTER_COUNT);
    int count = invocationCount.incrementAndGet();
    if (blocks && count == 1000) {
      TransactionSynchronizationManager.registerSynchronization(
          new TransactionSynchronization() {
            @Override
            public void afterCommit() {
              blockThread();
            }
          });
    } else if (blocks && count == 1001) {
      blockThread();
    }
  }

  int getInvocationCount() {
    return invocationCount.get();
  }

  private void blockThread() {
    if (blockedCount.incrementAndGet() == 2) {
      System.out.println(BLOCKED);
    }
    new Semaphore(0).acquireUninterruptibly();
  }
}
