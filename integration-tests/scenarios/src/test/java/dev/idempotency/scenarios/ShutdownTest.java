package dev.idempotency.scenarios;

import static dev.idempotency.scenarios.BlockingCallable.FAIL_IF_CALLED;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.context.annotation.Bean;

/** Executors finish their tasks while the context closes, long after the store timeout. */
class ShutdownTest {

  private static final Duration STORE_TIMEOUT = Duration.ofSeconds(1);

  private final String runningKey = TestApplication.createKey();
  private final String queuedKey = TestApplication.createKey();

  static class ExecutorServiceConfiguration {

    @Bean
    ExecutorService workers() {
      return Executors.newSingleThreadExecutor();
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL", "MYSQL", "REDIS", "LAYERED"})
  void taskExecutorThatAwaitsTerminationRecordsItsOutcomes(StoreEnvironment environment)
      throws Exception {
    assertTasksAreRecorded(
        environment,
        environment
            .builder()
            .with(
                "spring.task.execution.pool.core-size=1",
                "spring.task.execution.shutdown.await-termination=true",
                "spring.task.execution.shutdown.await-termination-period=1m"),
        "applicationTaskExecutor");
  }

  @ParameterizedTest
  @EnumSource(names = {"MARIADB", "REDIS"})
  void executorServiceBeanRecordsItsOutcomes(StoreEnvironment environment) throws Exception {
    assertTasksAreRecorded(
        environment, environment.builder().with(ExecutorServiceConfiguration.class), "workers");
  }

  private void assertTasksAreRecorded(
      StoreEnvironment environment, TestApplication.Builder builder, String executorName)
      throws Exception {
    Payments otherInstance = environment.getSecondApp().getPayments();
    TestApplication app = builder.with("idempotency.store-timeout=" + STORE_TIMEOUT).start();
    Executor executor = app.context().getBean(executorName, Executor.class);
    Payments payments = app.getPayments();
    CountDownLatch started = new CountDownLatch(1);
    CountDownLatch mayReturn = new CountDownLatch(1);
    Callable<String> slowWork =
        () -> {
          started.countDown();
          mayReturn.await();
          return "running";
        };
    CompletableFuture<String> running =
        CompletableFuture.supplyAsync(
            () -> payments.chargeWithoutTransaction(runningKey, 1, slowWork), executor);
    CompletableFuture<String> queued =
        CompletableFuture.supplyAsync(
            () -> payments.chargeWithoutTransaction(queuedKey, 1, () -> "queued"), executor);
    assertThat(started.await(30, TimeUnit.SECONDS)).isTrue();

    Thread closer = Thread.ofPlatform().start(app::close);
    boolean closedEarly = closer.join(STORE_TIMEOUT.multipliedBy(5).dividedBy(2));
    mayReturn.countDown();
    closer.join();

    assertThat(closedEarly).isFalse();
    assertThat(running.get()).isEqualTo("running");
    assertThat(queued.get()).isEqualTo("queued");
    assertThat(otherInstance.chargeWithoutTransaction(runningKey, 1, FAIL_IF_CALLED))
        .isEqualTo("running");
    assertThat(otherInstance.chargeWithoutTransaction(queuedKey, 1, FAIL_IF_CALLED))
        .isEqualTo("queued");
  }
}
