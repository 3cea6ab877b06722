package dev.idempotency.benchmarks;

import dev.idempotency.Idempotent;
import dev.idempotency.IdempotentBatch;
import dev.idempotency.NotHashed;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.springframework.transaction.annotation.Transactional;

/** The guarded methods of the leased benchmarks. */
public class Orders {

  static final String PLACE = "orders.place";

  @Idempotent(name = PLACE, key = "#order.id")
  public Receipt place(Order order) {
    return Receipt.of(order);
  }

  @Idempotent(name = "orders.consume", key = "#order.id")
  public void consume(Order order) {}

  @IdempotentBatch(name = "orders.consume-all", key = "#item.id")
  public void consumeAll(List<Order> orders, @NotHashed AtomicInteger handled) {
    handled.addAndGet(orders.size());
  }

  @IdempotentBatch(name = "orders.consume-all-in-transaction", key = "#item.id")
  @Transactional
  public void consumeAllInTransaction(List<Order> orders, @NotHashed AtomicInteger handled) {
    handled.addAndGet(orders.size());
  }

  @Idempotent(name = "orders.place-slowly", key = "#order.id")
  public Receipt placeSlowly(Order order, @NotHashed Runnable work) {
    work.run();
    return Receipt.of(order);
  }
}
