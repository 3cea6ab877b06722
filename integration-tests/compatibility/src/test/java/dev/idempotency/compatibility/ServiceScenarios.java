package dev.idempotency.compatibility;

import static dev.idempotency.compatibility.RetryScenario.RecordState.ABANDONED_HELD;
import static dev.idempotency.compatibility.RetryScenario.RecordState.ABANDONED_RUNNING;
import static dev.idempotency.compatibility.RetryScenario.RecordState.COMPLETED;
import static dev.idempotency.compatibility.RetryScenario.RecordState.COMPLETED_ENCRYPTED;
import static dev.idempotency.compatibility.RetryScenario.RecordState.FAILED;
import static dev.idempotency.compatibility.RetryScenario.RecordState.FAILED_ENCRYPTED;
import static dev.idempotency.compatibility.RetryScenario.RecordState.HELD;
import static dev.idempotency.compatibility.RetryScenario.RecordState.RELEASED;
import static dev.idempotency.compatibility.RetryScenario.RecordState.SPENT;

import dev.idempotency.IdempotencyException;
import dev.idempotency.compatibility.ExecutionRecorder.PaymentDeclinedException;
import dev.idempotency.compatibility.OrderService.Order;
import dev.idempotency.compatibility.RetryScenario.RecordState;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Function;

/** Direct calls to {@link OrderService}, with no HTTP request and no caller. */
final class ServiceScenarios {

  private ServiceScenarios() {}

  static List<RetryScenario> create() {
    return List.of(
        createScenario("leased", COMPLETED, OrderService::place),
        createScenario("leased-encrypted", COMPLETED_ENCRYPTED, OrderService::place),
        createScenario("leased-failure", FAILED, OrderService::place),
        createScenario("leased-failure-encrypted", FAILED_ENCRYPTED, OrderService::place),
        createScenario("leased-spent", SPENT, OrderService::place),
        createScenario("leased-abandoned", ABANDONED_RUNNING, OrderService::place),
        createScenario("键: 100% non-ASCII", COMPLETED, OrderService::place),
        RetryScenario.of(
            "leased-released",
            RELEASED,
            call(service -> service.place(Order.of("leased-released", 0)))),
        createScenario("transactional", COMPLETED, OrderService::pay),
        createScenario("transactional-encrypted", COMPLETED_ENCRYPTED, OrderService::pay),
        createScenario("transactional-failure", FAILED, OrderService::pay),
        createVoidScenario("transactional-void", COMPLETED, OrderService::cancel),
        createScenario("mono", COMPLETED, (service, order) -> service.reserve(order).block()),
        createScenario(
            "mono-abandoned",
            ABANDONED_RUNNING,
            (service, order) -> service.reserve(order).block()),
        createScenario("hold-completed", COMPLETED, OrderService::notifyCustomer),
        createScenario("hold-threw", HELD, OrderService::notifyCustomer),
        createScenario("hold-abandoned", ABANDONED_HELD, OrderService::notifyCustomer),
        createScenario("fingerprint", COMPLETED, OrderService::quote),
        createScenario("scope", COMPLETED, (service, order) -> service.ship("a:cme", order))
            .withIndependentRequests(call(service -> service.ship("other", Order.of("scope", 0)))),
        RetryScenario.of(
                "primitive-parameters",
                COMPLETED,
                call(service -> service.adjust(0, 0, false, '\0', null)))
            .withMismatches(
                call(service -> service.adjust(0, 1, false, '\0', null)),
                call(service -> service.adjust(0, 0, true, '\0', null))),
        RetryScenario.of(
                "request-hash",
                COMPLETED,
                call(service -> service.submitShared(Order.of("request-hash", 0))))
            .withIndependentRequests(
                call(service -> service.submitShared(Order.of("request-hash", 1)))),
        RetryScenario.of(
            "request-hash-abandoned",
            ABANDONED_RUNNING,
            call(service -> service.submitShared(Order.of("request-hash-abandoned", 0)))),
        createVoidScenario(
            "batch", COMPLETED, (service, order) -> service.importAll(createBatch(order), false)),
        createScenario("programmatic", COMPLETED, OrderService::placeProgrammatically),
        createScenario(
            "programmatic-abandoned", ABANDONED_RUNNING, OrderService::placeProgrammatically),
        createScenario(
            "programmatic-scope",
            COMPLETED,
            (service, order) -> service.placeProgrammatically("acme", order)),
        createVoidScenario(
            "programmatic-batch",
            COMPLETED,
            (service, order) -> service.importProgrammatically(createBatch(order))),
        createVoidScenario(
            "programmatic-batch-abandoned",
            ABANDONED_RUNNING,
            (service, order) -> service.importProgrammatically(List.of(order))));
  }

  /** The key is {@code name}. The mismatch has a quantity of 1 instead of 0. */
  private static RetryScenario createScenario(
      String name, RecordState state, BiFunction<OrderService, Order, Object> method) {
    return RetryScenario.of(name, state, call(service -> method.apply(service, Order.of(name, 0))))
        .withMismatches(call(service -> method.apply(service, Order.of(name, 1))));
  }

  private static RetryScenario createVoidScenario(
      String name, RecordState state, BiConsumer<OrderService, Order> method) {
    return createScenario(
        name,
        state,
        (service, order) -> {
          method.accept(service, order);
          return "void";
        });
  }

  private static List<Order> createBatch(Order first) {
    return List.of(first, Order.of(first.id() + "-2", 0), Order.of(first.id() + "-3", 3));
  }

  private static ScenarioRequest call(Function<OrderService, Object> method) {
    return application -> {
      try {
        return String.valueOf(method.apply(application.getBean(OrderService.class)));
      } catch (IdempotencyException e) {
        return "error " + e.code();
      } catch (PaymentDeclinedException e) {
        return e.describe();
      }
    };
  }
}
