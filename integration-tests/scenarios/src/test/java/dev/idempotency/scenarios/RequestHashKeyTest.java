package dev.idempotency.scenarios;

import static dev.idempotency.scenarios.BlockingCallable.FAIL_IF_CALLED;
import static dev.idempotency.scenarios.TestApplication.createKey;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.awaitility.Awaitility.await;

import dev.idempotency.DuplicateRequestException;
import dev.idempotency.IdempotencyContext;
import dev.idempotency.Idempotent;
import dev.idempotency.IdempotentBatch;
import dev.idempotency.Mode;
import dev.idempotency.NotHashed;
import dev.idempotency.OnDuplicate;
import dev.idempotency.OnUncertain;
import dev.idempotency.Operator;
import dev.idempotency.OutcomeUnknownException;
import dev.idempotency.RequestMismatchException;
import dev.idempotency.internal.hash.RequestHasher;
import java.lang.reflect.Type;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.springframework.transaction.annotation.Transactional;

/** Tests {@code key = "#requestHash"} while instances with different request classes run. */
@Tag("slow")
class RequestHashKeyTest {

  record Order(String id, int quantity) {}

  record ExtendedOrder(String id, int quantity, boolean giftWrap, String coupon) {}

  static class DeclinedException extends RuntimeException {}

  /** One release of the application, whose request class is {@code T}. */
  abstract static class Checkout<T> {

    @Idempotent(name = "leased", key = "#requestHash", ttl = "1h", shared = true)
    public String pay(T order, @NotHashed Callable<String> work) throws Exception {
      return work.call();
    }

    @Idempotent(
        name = "transactional",
        key = "#requestHash",
        ttl = "1h",
        shared = true,
        replayFor = DeclinedException.class)
    @Transactional
    public String payInTransaction(T order, @NotHashed Callable<String> work) throws Exception {
      return work.call();
    }

    @Idempotent(name = "async", key = "#requestHash", ttl = "1h", shared = true)
    public CompletableFuture<String> payAsync(T order) {
      return CompletableFuture.supplyAsync(TestApplication::createKey);
    }

    @Idempotent(
        name = "hold",
        key = "#requestHash",
        ttl = "1h",
        shared = true,
        onUncertain = OnUncertain.HOLD,
        retryFor = DeclinedException.class)
    public String payOrHold(T order, @NotHashed Callable<String> work) throws Exception {
      return work.call();
    }

    @Idempotent(
        name = "reject",
        key = "#requestHash",
        ttl = "1h",
        shared = true,
        mode = Mode.LEASED,
        lease = "3s",
        onDuplicate = OnDuplicate.REJECT)
    public String payOrReject(T order, @NotHashed Callable<String> work) throws Exception {
      return work.call();
    }

    @IdempotentBatch(name = "batch", key = "#requestHash", ttl = "1h", shared = true)
    @Transactional
    public void importAll(List<T> orders, @NotHashed Consumer<Integer> sizeConsumer) {
      sizeConsumer.accept(orders.size());
    }
  }

  static class OldCheckout extends Checkout<Order> {}

  static class NewCheckout extends Checkout<ExtendedOrder> {}

  /** Uses the record ids of version 1 of {@code #requestHash}, and knows no other id. */
  static class Version1Checkout {

    @Idempotent(name = "leased", key = "#key", shared = true)
    public String pay(@NotHashed String key, Order order, @NotHashed Callable<String> work)
        throws Exception {
      return work.call();
    }

    @Idempotent(name = "transactional", key = "#key", shared = true)
    @Transactional
    public String payInTransaction(
        @NotHashed String key, Order order, @NotHashed Callable<String> work) throws Exception {
      return work.call();
    }
  }

  @Nested
  class PostgreSql extends Contract {
    PostgreSql() {
      super(StoreEnvironment.POSTGRESQL);
    }
  }

  @Nested
  class MariaDb extends Contract {
    MariaDb() {
      super(StoreEnvironment.MARIADB);
    }
  }

  @TestInstance(TestInstance.Lifecycle.PER_CLASS)
  abstract static class Contract {

    private final StoreEnvironment environment;
    private final List<TestApplication> apps = new ArrayList<>();
    private OldCheckout oldCheckout;
    private NewCheckout newCheckout;
    private Version1Checkout version1Checkout;
    private Operator operator;

    Contract(StoreEnvironment environment) {
      this.environment = environment;
    }

    @BeforeAll
    void startApplications() {
      oldCheckout = startApplication(OldCheckout.class);
      newCheckout = startApplication(NewCheckout.class);
      version1Checkout = startApplication(Version1Checkout.class);
      operator = apps.getFirst().getBean(Operator.class);
    }

    private <T> T startApplication(Class<T> bean) {
      apps.add(environment.builder().with("idempotency.store-timeout=20s").withOnly(bean).start());
      return apps.getLast().getBean(bean);
    }

    @AfterAll
    void stopApplications() {
      apps.forEach(TestApplication::close);
    }

    @Test
    void addedDefaultFieldIsReplayedInBothDirections() throws Exception {
      for (int quantity : new int[] {0, 2}) {
        Order first = new Order(createKey(), quantity);
        assertThat(oldCheckout.pay(first, TestApplication::createKey))
            .isEqualTo(newCheckout.pay(extend(first), FAIL_IF_CALLED));
        assertThat(oldCheckout.payInTransaction(first, TestApplication::createKey))
            .isEqualTo(newCheckout.payInTransaction(extend(first), FAIL_IF_CALLED));
        assertThat(oldCheckout.payAsync(first).get())
            .isEqualTo(newCheckout.payAsync(extend(first)).get());

        Order second = new Order(createKey(), quantity);
        assertThat(newCheckout.pay(extend(second), TestApplication::createKey))
            .isEqualTo(oldCheckout.pay(second, FAIL_IF_CALLED))
            .isEqualTo(newCheckout.pay(extend(second), FAIL_IF_CALLED));
        assertThat(newCheckout.payInTransaction(extend(second), TestApplication::createKey))
            .isEqualTo(oldCheckout.payInTransaction(second, FAIL_IF_CALLED))
            .isEqualTo(newCheckout.payInTransaction(extend(second), FAIL_IF_CALLED));
        assertThat(
                newCheckout.pay(
                    new ExtendedOrder(second.id(), quantity, true, null), () -> "other"))
            .isEqualTo("other");
      }
    }

    @Test
    void batchSkipsItemsOfOtherRelease() {
      List<Order> orders =
          List.of(createOrder(), new Order(createKey(), 2), createOrder(), createOrder());
      List<Integer> sizes = new ArrayList<>();

      oldCheckout.importAll(orders.subList(0, 2), sizes::add);
      newCheckout.importAll(orders.stream().limit(3).map(Contract::extend).toList(), sizes::add);
      oldCheckout.importAll(orders, sizes::add);

      assertThat(sizes).containsExactly(2, 1, 1);
    }

    @Test
    void retryOnOtherReleaseHasSameDerivedKeyAndSteps() throws Exception {
      Order order = createOrder();
      AtomicReference<String> first = new AtomicReference<>();
      Callable<String> work =
          () -> {
            IdempotencyContext call = IdempotencyContext.current();
            return call.key()
                + call.deriveKey("charge")
                + call.runStep("reserve", String.class, TestApplication::createKey);
          };

      assertThatIllegalStateException()
          .isThrownBy(() -> oldCheckout.pay(order, failAfter(work, first)));

      assertThat(newCheckout.pay(extend(order), work)).isEqualTo(first.get());
    }

    @Test
    void version1InstanceDoesNotExecuteRunningOrEndedCall() throws Exception {
      Order order = createOrder();
      String key = computeVersion1Key(order);
      Callable<String> retry = () -> version1Checkout.pay(key, order, FAIL_IF_CALLED);
      oldCheckout.pay(order, () -> assertMismatch(retry));
      assertMismatch(retry);

      oldCheckout.payInTransaction(order, () -> "paid");
      assertMismatch(() -> version1Checkout.payInTransaction(key, order, FAIL_IF_CALLED));
    }

    @Test
    void version1InstanceDoesNotExecuteCallWithStoredFailure() {
      Order order = createOrder();
      assertThatExceptionOfType(DeclinedException.class)
          .isThrownBy(() -> oldCheckout.payInTransaction(order, Contract::decline));

      assertThatExceptionOfType(DeclinedException.class)
          .isThrownBy(() -> newCheckout.payInTransaction(extend(order), FAIL_IF_CALLED));
      assertMismatch(() ->
          version1Checkout.payInTransaction(computeVersion1Key(order), order, FAIL_IF_CALLED));
    }

    @Test
    void failedCallFreesBothIds() throws Exception {
      Order order = createOrder();
      assertThatExceptionOfType(DeclinedException.class)
          .isThrownBy(() -> oldCheckout.pay(order, Contract::decline));

      assertThat(version1Checkout.pay(computeVersion1Key(order), order, () -> "paid"))
          .isEqualTo("paid");
      assertThat(oldCheckout.pay(order, FAIL_IF_CALLED)).isEqualTo("paid");
    }

    @Test
    void transactionalCallReplaysRecordAtVersion1Id() throws Exception {
      Order order = createOrder();
      version1Checkout.payInTransaction(computeVersion1Key(order), order, () -> "paid");

      assertThat(oldCheckout.payInTransaction(order, FAIL_IF_CALLED)).isEqualTo("paid");
    }

    @Test
    void retryOfReleasedVersion1AttemptKeepsItsKey() throws Exception {
      Order order = createOrder();
      String key = computeVersion1Key(order);
      assertThatExceptionOfType(DeclinedException.class)
          .isThrownBy(() -> version1Checkout.pay(key, order, Contract::decline));

      assertThat(oldCheckout.pay(order, () -> IdempotencyContext.current().key())).isEqualTo(key);
    }

    @Test
    void operatorSeesOneHeldRecordAndCanSettleAndForgetIt() throws Exception {
      Order order = createOrder();
      AtomicReference<String> key = new AtomicReference<>();
      assertThatIllegalStateException()
          .isThrownBy(() ->
              oldCheckout.payOrHold(
                  order, failAfter(() -> IdempotencyContext.current().key(), key)));
      assertThatExceptionOfType(OutcomeUnknownException.class)
          .isThrownBy(() -> newCheckout.payOrHold(extend(order), FAIL_IF_CALLED));
      assertThat(operator.held("hold", 10))
          .extracting(Operator.RecordView::key)
          .containsExactly(key.get());

      operator.settle("hold", "", key.get(), false);

      assertThat(oldCheckout.payOrHold(order, () -> "second")).isEqualTo("second");
      operator.forget("hold", "", key.get());
      assertThat(oldCheckout.payOrHold(order, () -> "third")).isEqualTo("third");
    }

    @Test
    void stoppedCallContinuesUnderHold() throws Exception {
      Order order = createOrder();
      assertThatExceptionOfType(DeclinedException.class)
          .isThrownBy(() ->
              oldCheckout.payOrHold(
                  order, () -> IdempotencyContext.current().deriveKey("charge") + decline()));

      assertThat(oldCheckout.payOrHold(order, () -> "paid")).isEqualTo("paid");
      assertThat(operator.find("hold", "", computeVersion1Key(order)).orElseThrow().status())
          .isEqualTo("COMPLETED");
    }

    @Test
    void runningCallRejectsDuplicatesUntilOperatorReleasesIt() throws Exception {
      Order order = createOrder();
      oldCheckout.payOrReject(
          order,
          () -> {
            assertThatExceptionOfType(DuplicateRequestException.class)
                .isThrownBy(() -> newCheckout.payOrReject(extend(order), FAIL_IF_CALLED));

            operator.forceRelease("reject", "", IdempotencyContext.current().key());

            await()
                .atMost(Duration.ofSeconds(30))
                .ignoreException(DuplicateRequestException.class)
                .until(() -> oldCheckout.payOrReject(order, () -> "second").equals("second"));
            return "first";
          });
    }

    /** Returns an order that has a primitive field at its default value. */
    private static Order createOrder() {
      return new Order(createKey(), 0);
    }

    private static ExtendedOrder extend(Order order) {
      return new ExtendedOrder(order.id(), order.quantity(), false, null);
    }

    private static String computeVersion1Key(Order order) {
      return HexFormat.of()
          .formatHex(
              new RequestHasher(10)
                  .hashVersion1(null, new Type[] {Order.class}, new Object[] {order}));
    }

    private static String decline() {
      throw new DeclinedException();
    }

    private static Callable<String> failAfter(
        Callable<String> work, AtomicReference<String> result) {
      return () -> {
        result.set(work.call());
        throw new IllegalStateException("Injected failure");
      };
    }

    private static String assertMismatch(Callable<String> call) {
      return assertThatExceptionOfType(RequestMismatchException.class)
          .isThrownBy(call::call)
          .actual()
          .code();
    }
  }
}
