package com.example.shop;

import org.springframework.util.Assert;

/** An order. The client generates {@code id}, the order number, and resends it with each retry. */
public record Order(String id, String sku, int quantity) {

  public Order {
    Assert.isTrue(quantity > 0, "The quantity must be at least 1.");
  }
}
