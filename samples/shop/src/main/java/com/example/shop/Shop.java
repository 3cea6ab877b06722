package com.example.shop;

import dev.idempotency.Idempotent;
import java.time.Instant;
import java.util.UUID;
import org.springframework.dao.DuplicateKeyException;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

/** Places orders against the stock. */
@Service
public class Shop {

  private final JdbcClient jdbc;

  Shop(JdbcClient jdbc) {
    this.jdbc = jdbc;
  }

  /** Deduplication record: a retry returns the first receipt without executing the method. */
  @Idempotent(name = "orders.place", key = "#order.id")
  @Transactional
  public Receipt place(Order order) {
    deductStock(order);
    insertOrder(order);
    return new Receipt(UUID.randomUUID(), order.id(), Instant.now());
  }

  public int getStock(String sku) {
    return jdbc.sql("SELECT n FROM stock WHERE sku = ?").param(sku).query(Integer.class).single();
  }

  private void deductStock(Order order) {
    int rowCount =
        jdbc.sql("UPDATE stock SET n = n - :quantity WHERE sku = :sku AND n >= :quantity")
            .paramSource(order)
            .update();
    if (rowCount == 0) {
      throw new OrderRejectedException(
          "Fewer than %s of %s are in stock.".formatted(order.quantity(), order.sku()));
    }
  }

  /**
   * Unique constraint: it still rejects a duplicate after the record expires, but cannot replay.
   */
  private void insertOrder(Order order) {
    try {
      jdbc.sql("INSERT INTO orders (id, sku, quantity) VALUES (:id, :sku, :quantity)")
          .paramSource(order)
          .update();
    } catch (DuplicateKeyException e) {
      throw new OrderRejectedException("Order %s was placed before.".formatted(order.id()));
    }
  }
}
