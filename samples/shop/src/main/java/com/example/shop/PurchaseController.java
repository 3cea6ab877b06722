package com.example.shop;

import dev.idempotency.Idempotent;
import java.net.URI;
import org.springframework.http.ResponseEntity;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;

/** The server generates the order id, and the client sends an {@code Idempotency-Key} header. */
@RestController
class PurchaseController {

  private final Shop shop;

  PurchaseController(Shop shop) {
    this.shop = shop;
  }

  /** With authentication, remove {@code scope}: each caller then has a separate key space. */
  @Idempotent(name = "purchases.create", scope = "#cart.customer")
  @Transactional
  @PostMapping("/purchases")
  ResponseEntity<Receipt> purchase(@RequestBody Cart cart) {
    Order order = cart.toNewOrder();
    return ResponseEntity.created(URI.create("/orders/" + order.id())).body(shop.place(order));
  }
}
