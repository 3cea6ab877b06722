package dev.idempotency.compatibility;

import dev.idempotency.Idempotency;
import dev.idempotency.Idempotent;
import dev.idempotency.IdempotentBatch;
import dev.idempotency.OnUncertain;
import dev.idempotency.Operation;
import dev.idempotency.Operator;
import dev.idempotency.compatibility.ExecutionRecorder.PaymentDeclinedException;
import dev.idempotency.compatibility.ExecutionRecorder.Receipt;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.annotation.Transactional;
import reactor.core.publisher.Mono;

/** Guarded service methods. The signatures and field names are inputs of the stored hashes. */
class OrderService {

  record Line(String sku, int quantity, boolean backordered) {}

  record Order(
      String id,
      int quantity,
      long discount,
      double weight,
      boolean gift,
      @Nullable Integer priority,
      @Nullable List<Line> lines) {

    /** Returns an order whose other primitives, including nested ones, are zero or false. */
    static Order of(String id, int quantity) {
      return new Order(id, quantity, 0, 0, false, 0, List.of(new Line("茶", 0, false)));
    }
  }

  private final ExecutionRecorder recorder;
  private final Operator operator;
  private final Operation<Receipt> placeOperation;
  private final Operation<Void> importOperation;

  OrderService(ExecutionRecorder recorder, Idempotency idempotency, Operator operator) {
    this.operator = operator;
    this.recorder = recorder;
    this.placeOperation = idempotency.operation("api.place", Receipt.class);
    this.importOperation = idempotency.operation("api.import");
  }

  @Idempotent(name = "orders.place", key = "#order.id", replayFor = PaymentDeclinedException.class)
  public Receipt place(Order order) {
    return recorder.execute(order.id());
  }

  @Idempotent(name = "orders.pay", key = "#order.id", replayFor = PaymentDeclinedException.class)
  @Transactional
  public Receipt pay(Order order) {
    return recorder.execute(order.id());
  }

  @Idempotent(name = "orders.cancel", key = "#order.id")
  @Transactional
  public void cancel(Order order) {
    recorder.execute(order.id());
  }

  @Idempotent(name = "orders.adjust", key = "#id")
  public Receipt adjust(long id, int quantity, boolean force, char grade, @Nullable String note) {
    return recorder.execute(id);
  }

  @Idempotent(name = "orders.reserve", key = "#order.id")
  public Mono<Receipt> reserve(Order order) {
    return Mono.just(recorder.execute(order.id()));
  }

  @Idempotent(name = "orders.notify", key = "#order.id", onUncertain = OnUncertain.HOLD)
  public Receipt notifyCustomer(Order order) {
    return recorder.execute(order.id());
  }

  @Idempotent(
      name = "orders.quote",
      key = "#order.id",
      fingerprint = "{#order.quantity, #order.gift, #order.lines}")
  public Receipt quote(Order order) {
    return recorder.execute(order.id());
  }

  @Idempotent(name = "orders.ship", key = "#order.id", scope = "#tenant")
  public Receipt ship(String tenant, Order order) {
    return recorder.execute(order.id());
  }

  @Idempotent(name = "orders.submit", key = "#requestHash", ttl = "1d", shared = true)
  public Receipt submitShared(Order order) {
    return recorder.execute(order.id());
  }

  @Idempotent(name = "orders.submit-scoped", key = "#requestHash", ttl = "1d", scope = "'acme'")
  public Mono<Receipt> submitScoped(Order order) {
    return Mono.just(recorder.execute(order.id()));
  }

  @IdempotentBatch(name = "orders.import", key = "#item.id")
  @Transactional
  public void importAll(List<Order> orders, boolean dryRun) {
    orders.forEach(recorder::execute);
  }

  public Receipt placeProgrammatically(Order order) {
    return placeOperation.execute(order.id(), order, () -> recorder.execute(order.id()));
  }

  public Receipt placeProgrammatically(String tenant, Order order) {
    return placeOperation
        .inScope(tenant)
        .execute(order.id(), order, () -> recorder.execute(order.id()));
  }

  public void importProgrammatically(List<Order> orders) {
    importOperation.executeBatch(orders, Order::id, items -> items.forEach(this::importItem));
  }

  /** A batch has no {@code IdempotencyContext}, so the attempt number is read from the record. */
  private void importItem(Order order) {
    recorder.execute(order, operator.find("api.import", "", order.id()).orElseThrow().attempt());
  }
}
