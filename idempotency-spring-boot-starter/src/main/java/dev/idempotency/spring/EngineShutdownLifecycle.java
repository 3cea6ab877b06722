package dev.idempotency.spring;

import dev.idempotency.internal.execution.OperationRegistry;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.springframework.beans.factory.BeanNameAware;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.SmartLifecycle;
import org.springframework.core.env.Environment;

/**
 * Keeps the engine and its stores open while the application's executors finish their tasks, which
 * they do only when they are destroyed.
 */
final class EngineShutdownLifecycle implements SmartLifecycle, BeanNameAware, DisposableBean {

  /**
   * The maximum pause between two idempotent calls of an executor that is still considered active.
   */
  private static final long IDLE_MILLIS = 200;

  private final OperationRegistry registry;
  private final ConfigurableListableBeanFactory beanFactory;
  private final Duration shutdownTimeout;
  private String beanName = "";
  private List<ExecutorService> executorServices = List.of();
  private volatile boolean running;

  EngineShutdownLifecycle(
      OperationRegistry registry,
      ConfigurableListableBeanFactory beanFactory,
      Duration shutdownTimeout) {
    this.registry = registry;
    this.beanFactory = beanFactory;
    this.shutdownTimeout = shutdownTimeout;
  }

  static Duration getShutdownTimeout(Environment environment) {
    return Binder.get(environment)
        .bind("spring.lifecycle.timeout-per-shutdown-phase", Duration.class)
        .orElseGet(() -> Duration.ofSeconds(30));
  }

  @Override
  public void setBeanName(String name) {
    beanName = name;
  }

  /** After servers and listener containers, and before connection factories in phase 0. */
  @Override
  public int getPhase() {
    return 1;
  }

  @Override
  public void start() {
    running = true;
  }

  /** Executors become dependents only now, so that this does not affect their lifecycle order. */
  @Override
  public void stop() {
    running = false;
    List<String> names =
        Stream.of(beanFactory.getBeanNamesForType(Executor.class, false, false))
            .filter(name ->
                beanFactory.containsSingleton(name)
                    && !name.equals(IdempotencyAutoConfiguration.SCHEDULER))
            .toList();
    names.forEach(name -> beanFactory.registerDependentBean(beanName, name));
    executorServices =
        names.stream()
            .map(beanFactory::getBean)
            .filter(ExecutorService.class::isInstance)
            .map(ExecutorService.class::cast)
            .toList();
    registry.awaitIdle();
  }

  @Override
  public boolean isRunning() {
    return running;
  }

  /**
   * Spring shuts an {@code ExecutorService} down without waiting, so its queued tasks still run.
   */
  @Override
  public void destroy() throws InterruptedException {
    long deadline = System.nanoTime() + shutdownTimeout.toNanos();
    for (ExecutorService executor : executorServices) {
      long previousCallCount = -1;
      while (executor.isShutdown()
          && deadline - System.nanoTime() > 0
          && (registry.hasActiveCalls() || registry.getCallCount() != previousCallCount)) {
        previousCallCount = registry.getCallCount();
        if (executor.awaitTermination(IDLE_MILLIS, TimeUnit.MILLISECONDS)) {
          break;
        }
      }
    }
  }
}
