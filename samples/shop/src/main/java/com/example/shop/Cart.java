package com.example.shop;

import java.util.UUID;
import org.springframework.util.Assert;

/**
 * A web form submission. It has no id that distinguishes a double submit from a second purchase.
 */
public record Cart(String customer, String sku, int quantity) {

  public Cart {
    Assert.isTrue(quantity > 0, "The quantity must be at least 1.");
  }

  Order toNewOrder() {
    return new Order(UUID.randomUUID().toString(), sku, quantity);
  }
}
