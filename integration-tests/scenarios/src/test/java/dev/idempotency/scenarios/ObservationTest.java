package dev.idempotency.scenarios;

import static dev.idempotency.scenarios.BlockingCallable.FAIL_IF_CALLED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.idempotency.LeaseLostEvent;
import dev.idempotency.Operator;
import dev.idempotency.RequestMismatchException;
import dev.idempotency.TakeoverEvent;
import dev.idempotency.test.servers.FaultProxy;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tag;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.context.event.EventListener;

class ObservationTest {

  private static final String OPERATION_NAME =
      Payments.class.getName() + ".chargeWithoutTransaction";

  private final String key = TestApplication.createKey();

  static class Listener {
    final List<Object> events = new CopyOnWriteArrayList<>();

    @EventListener({TakeoverEvent.class, LeaseLostEvent.class})
    void onEvent(Object event) {
      events.add(event);
      throw new IllegalStateException("This must not fail the call");
    }
  }

  @Test
  void callsAreCountedByOperationAndOutcome() throws Exception {
    try (TestApplication app = StoreEnvironment.H2.builder().withMetrics().start()) {
      Payments payments = app.getPayments();
      BlockingCallable first =
          BlockingCallable.startBlocked(
              body -> payments.chargeWithoutTransaction(key, 1, body), () -> "done");
      Future<String> second =
          ConcurrentCalls.submitAndAssertBlocked(
              () -> payments.chargeWithoutTransaction(key, 1, FAIL_IF_CALLED));
      first.releaseAndGetResult();
      ConcurrentCalls.getResult(second);
      assertThatThrownBy(() -> payments.chargeWithoutTransaction(key, 2, FAIL_IF_CALLED))
          .isInstanceOf(RequestMismatchException.class);
      assertThatThrownBy(
              () -> payments.sendMail(key, 1, app.insertEffectAndThrow(key, new IOException())))
          .isInstanceOf(IllegalStateException.class);

      MeterRegistry meters = app.getBean(MeterRegistry.class);
      for (String outcome : List.of("ran", "replayed", "request-mismatch")) {
        assertThat(
                meters
                    .get("idempotency.calls")
                    .tags("operation", OPERATION_NAME, "outcome", outcome)
                    .timer()
                    .count())
            .isOne();
      }
      assertThat(meters.get("idempotency.calls").tag("outcome", "threw").timer().count()).isOne();
      assertThat(meters.get("idempotency.waits").timer().max(TimeUnit.MILLISECONDS))
          .isGreaterThan(100);
      assertThat(meters.get("idempotency.store").tag("request", "claim").timer().count())
          .isEqualTo(3);
      assertThat(meters.get("idempotency.records.held").gauge().value()).isPositive();
      assertThat(meters.getMeters().stream().flatMap(meter -> meter.getId().getTags().stream()))
          .extracting(Tag::getValue)
          .noneMatch(value -> value.contains(key));
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"H2", "POSTGRESQL", "MYSQL"})
  void gaugeReportsPurgeBacklog(StoreEnvironment environment) {
    try (TestApplication app = environment.builder().withMetrics().start()) {
      app.getPayments().chargeWithShortTtl(key, () -> "done");
      await()
          .until(() ->
              app.getBean(Operator.class)
                  .find(Payments.class.getName() + ".chargeWithShortTtl", "", key)
                  .isEmpty());

      assertThat(app.getBean(MeterRegistry.class).get("idempotency.purge.backlog").gauge().value())
          .isPositive();
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL", "REDIS"})
  void publishesTakeoverAndLeaseLostEvents(StoreEnvironment environment) throws Exception {
    String operation = Payments.class.getName() + ".chargeLeased";
    try (FaultProxy proxy = FaultProxy.start(environment.getServer());
        TestApplication paused =
            environment.builder(proxy).withMetrics().with(Listener.class).start();
        TestApplication other = environment.builder().withMetrics().with(Listener.class).start()) {
      BlockingCallable first =
          BlockingCallable.startBlocked(
              body -> paused.getPayments().chargeLeased(key, body), () -> "first");
      proxy.bufferTraffic();
      assertThat(other.getPayments().chargeLeased(key, () -> "second")).isEqualTo("second");
      proxy.resumeTraffic();
      first.releaseAndGetResult();

      assertThat(other.getBean(Listener.class).events)
          .containsExactly(new TakeoverEvent(operation, "", key, 2));
      await()
          .untilAsserted(() ->
              assertThat(paused.getBean(Listener.class).events)
                  .containsExactly(new LeaseLostEvent(operation, "", key, 1)));
      assertThat(other.getBean(MeterRegistry.class).get("idempotency.takeovers").counter().count())
          .isOne();
      assertThat(
              paused.getBean(MeterRegistry.class).get("idempotency.leases.lost").counter().count())
          .isOne();
    }
  }
}
