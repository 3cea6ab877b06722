package dev.idempotency.scenarios;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.Idempotent;
import dev.idempotency.Operator;
import dev.idempotency.StoreUnavailableException;
import dev.idempotency.spring.IdempotencyAutoConfiguration;
import dev.idempotency.test.servers.FaultProxy;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.aop.AopAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;

/** Tests the relaxed binding and the validation of properties. */
class PropertiesTest {

  private final ApplicationContextRunner runner =
      new ApplicationContextRunner()
          .withConfiguration(
              AutoConfigurations.of(AopAutoConfiguration.class, IdempotencyAutoConfiguration.class))
          .withPropertyValues("idempotency.store=memory")
          .withUserConfiguration(Orders.class);

  static class Orders {
    @Idempotent(name = "orders.placeAll", key = "#id", ttl = "1h")
    public UUID place(String id) {
      return UUID.randomUUID();
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "operations.[orders.placeAll].ttl=3d",
        "operations[orders.placeAll].TTL=P3D",
        "operations.orders.placeAll.ttl=72 H\u00a0"
      })
  void propertyOverridesAnnotation(String property) {
    runner
        .withPropertyValues("idempotency." + property, "idempotency.limits.max-result-size=4 MiB")
        .run(context ->
            assertThat(context.getBean(Operator.class).operations().getFirst().ttl()).hasDays(3));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "operations.orders.plcae.ttl=3d | [orders.placeAll]",
        "operations.orders.placeAll.tll=3d | tll",
        "operations.orders.placeAll.on-store-failure=maybe | fail or proceed",
        "lease=1 5m | idempotency.lease",
        "ttl=3600 | idempotency.ttl",
        "limits.max-result-size=4 | idempotency.limits.max-result-size"
      })
  void errorMessageNamesInvalidProperty(String property, String expectedMessage) {
    runner
        .withPropertyValues("idempotency." + property)
        .run(context -> assertThat(context).getFailure().hasStackTraceContaining(expectedMessage));
  }

  @Test
  void supportsLazyInitialization() {
    try (TestApplication app =
        StoreEnvironment.H2.builder().with("spring.main.lazy-initialization=true").start()) {
      String key = TestApplication.createKey();

      assertThat(app.getBean(Operator.class).operations()).isNotEmpty();
      assertThat(app.getPayments().charge(key, 1, app.insertEffect(key)))
          .isEqualTo(app.getPayments().charge(key, 1, BlockingCallable.FAIL_IF_CALLED));
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL", "REDIS"})
  void proceedOnStoreFailureExecutesWithoutStore(StoreEnvironment environment) {
    String property =
        "idempotency.operations.%s.chargeWithoutTransaction.on-store-failure=Proceed"
            .formatted(Payments.class.getName());
    String key = TestApplication.createKey();
    try (FaultProxy proxy = FaultProxy.start(environment.getServer());
        TestApplication app =
            environment.builder(proxy).with(property, "idempotency.store-timeout=1s").start()) {
      proxy.refuseConnections();
      proxy.closeConnections();

      assertThat(app.getPayments().chargeWithoutTransaction(key, 1, () -> "unguarded"))
          .isEqualTo("unguarded");
      assertThatThrownBy(() -> app.getPayments().chargeLeased(key, BlockingCallable.FAIL_IF_CALLED))
          .isInstanceOf(StoreUnavailableException.class);
      proxy.acceptConnections();
    }
  }
}
