package dev.idempotency.scenarios;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.annotation.JsonIgnore;
import dev.idempotency.Idempotency;
import dev.idempotency.Idempotent;
import dev.idempotency.NotHashed;
import dev.idempotency.Operation;
import dev.idempotency.RequestMismatchException;
import dev.idempotency.ResultPolicy;
import dev.idempotency.ResultUnavailableException;
import dev.idempotency.UnhashableRequestException;
import dev.idempotency.UnstorableResultException;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.context.annotation.Bean;
import org.springframework.transaction.annotation.Transactional;

class ResultTest {

  private final String key = TestApplication.createKey();

  record Line(String sku, BigDecimal price) {}

  record Receipt(
      @JsonFormat(pattern = "yyyy-MM-dd", timezone = "UTC") Instant createdAt,
      BigDecimal total,
      List<Line> lines,
      Filter filter,
      @JsonIgnore String token) {}

  record Result<T>(boolean ok, T data) {}

  record Order(String id, int quantity) {}

  record Purchase(String id, String coupon, int quantity) {}

  static class OrderService {

    @Idempotent(name = "orders.place", key = "#order.id")
    @Transactional
    public Result<Receipt> place(Order order, @NotHashed boolean ok) {
      List<Line> lines = List.of(new Line("tea", new BigDecimal("0.50")));
      return new Result<>(
          ok,
          new Receipt(
              Instant.now(),
              new BigDecimal("1.10"),
              lines,
              new Filter("tea.*"),
              TestApplication.createKey()));
    }

    @Bean
    static ResultPolicy successOnlyPolicy() {
      return result -> !(result instanceof Result<?> wrapper) || wrapper.ok();
    }

    @Bean
    static dev.idempotency.scenarios.otherpackage.Payments otherPackagePayments() {
      return new dev.idempotency.scenarios.otherpackage.Payments();
    }
  }

  static class RenamedOrderService {

    @Idempotent(name = "orders.place", key = "#purchase.id")
    @Transactional
    public Result<Receipt> buy(Purchase purchase) {
      throw new AssertionError("The method body was executed for a duplicate call");
    }
  }

  @ParameterizedTest
  @EnumSource(
      mode = EnumSource.Mode.EXCLUDE,
      names = {"MYSQL_AFFECTED_ROWS", "MEMORY"})
  void replaysEqualResultAfterRenameAndRestart(StoreEnvironment environment) {
    Result<Receipt> first;
    try (TestApplication app =
        environment.builder().with(OrderService.class, FilterModule.class).start()) {
      OrderService orderService = app.getBean(OrderService.class);
      assertThat(orderService.place(new Order(key, 2), false).ok()).isFalse();
      first = orderService.place(new Order(key, 2), true);
      assertThat(first.ok()).isTrue();
      assertThat(orderService.place(new Order(key, 2), true)).isEqualTo(first).isNotSameAs(first);

      app.getPayments().charge(key, 1, () -> "here");
      assertThat(app.getBean(dev.idempotency.scenarios.otherpackage.Payments.class).charge(key))
          .isEqualTo("other package");
    }
    try (TestApplication app =
        environment.builder().with(RenamedOrderService.class, FilterModule.class).start()) {
      RenamedOrderService orderService = app.getBean(RenamedOrderService.class);
      assertThat(orderService.buy(new Purchase(key, null, 2))).isEqualTo(first);
      assertThatExceptionOfType(RequestMismatchException.class)
          .isThrownBy(() -> orderService.buy(new Purchase(key, "SALE", 2)));
    }
  }

  @ParameterizedTest
  @EnumSource
  void enforcesMaxResultSize(StoreEnvironment environment) {
    Payments payments = environment.getApp().getPayments();
    String large = "x".repeat((4 << 20) - 100);
    String tooLarge = "x".repeat((4 << 20) + 1);

    payments.charge(key, 1, () -> large);
    assertThat(
            environment
                .getSecondApp()
                .getPayments()
                .charge(key, 1, BlockingCallable.FAIL_IF_CALLED))
        .hasSameSizeAs(large);

    if (environment.usesTransactionalStore()) {
      assertThatExceptionOfType(UnstorableResultException.class)
          .isThrownBy(() -> payments.refund(key, 1, () -> tooLarge))
          .withMessageContaining("idempotency.limits.max-result-size");
    }
    assertThat(payments.chargeWithoutTransaction(key, 1, () -> tooLarge)).hasSameSizeAs(tooLarge);
    assertThatExceptionOfType(ResultUnavailableException.class)
        .isThrownBy(
            () -> payments.chargeWithoutTransaction(key, 1, BlockingCallable.FAIL_IF_CALLED));
  }

  @Test
  void rejectsArgumentsOverMaxDepth() {
    Operation<String> count =
        StoreEnvironment.H2.getApp().getBean(Idempotency.class).operation("nest", String.class);

    assertThat(count.execute(key, createNestedList(190), () -> "done")).isEqualTo("done");
    assertThatExceptionOfType(UnhashableRequestException.class)
        .isThrownBy(
            () -> count.execute(key, createNestedList(210), BlockingCallable.FAIL_IF_CALLED::call))
        .withMessageContaining("idempotency.limits.max-depth");
  }

  private static Object createNestedList(int depth) {
    return depth == 0 ? "core" : List.of(createNestedList(depth - 1));
  }
}
