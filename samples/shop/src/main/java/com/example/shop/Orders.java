package com.example.shop;

import dev.idempotency.Idempotent;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

/** Updates placed orders. Each statement checks its precondition atomically in its WHERE clause. */
@Service
public class Orders {

  public record Payment(String id) {}

  /** {@code version} is the order version that the client last read. */
  public record AddressChange(String id, String address, int version) {}

  private final JdbcClient jdbc;

  Orders(JdbcClient jdbc) {
    this.jdbc = jdbc;
  }

  /** State machine: a second payment has a different key, so only the status check rejects it. */
  @Idempotent(name = "orders.pay", key = "#payment.id")
  @Transactional
  public OrderState pay(String orderId, Payment payment) {
    String sql =
        """
        UPDATE orders SET status = 'PAID', payment_id = ?, version = version + 1
        WHERE id = ? AND status = 'UNPAID'
        """;
    int rowCount = jdbc.sql(sql).params(payment.id(), orderId).update();
    OrderState order = getState(orderId);
    if (rowCount == 0) {
      throw new OrderRejectedException(
          "Order %s is already %s.".formatted(orderId, order.status()));
    }
    return order;
  }

  /** Needs no key, because closing a closed order changes nothing. */
  @Transactional
  public OrderState close(String orderId) {
    String sql =
        """
        UPDATE orders SET status = 'CLOSED', version = version + 1
        WHERE id = ? AND status <> 'CLOSED'
        """;
    jdbc.sql(sql).param(orderId).update();
    return getState(orderId);
  }

  /**
   * Optimistic locking: a conflict releases the key, so a retry with the current version executes.
   */
  @Idempotent(name = "orders.change-address", key = "#change.id")
  @Transactional
  public OrderState changeAddress(String orderId, AddressChange change) {
    String sql =
        """
        UPDATE orders SET address = ?, version = version + 1
        WHERE id = ? AND version = ?
        """;
    int rowCount = jdbc.sql(sql).params(change.address(), orderId, change.version()).update();
    OrderState order = getState(orderId);
    if (rowCount == 0) {
      throw new OrderRejectedException("Order %s has changed. Read it again.".formatted(orderId));
    }
    return order;
  }

  public OrderState getState(String orderId) {
    return jdbc.sql("SELECT status, payment_id, address, version FROM orders WHERE id = ?")
        .param(orderId)
        .query(OrderState.class)
        .single();
  }
}
