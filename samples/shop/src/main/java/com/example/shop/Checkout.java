package com.example.shop;

import dev.idempotency.Idempotent;
import dev.idempotency.OnDuplicate;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

/** A separate bean, because a self-invocation in {@link Shop} would bypass its proxy. */
@Service
public class Checkout {

  private final Shop shop;

  Checkout(Shop shop) {
    this.shop = shop;
  }

  /**
   * Rejects a double submit. A cart has no id, so its request hash is the key, with a TTL of five
   * seconds. With authentication, remove {@code scope}: Spring Security then identifies the caller.
   */
  @Idempotent(
      name = "carts.submit",
      key = "#requestHash",
      scope = "#cart.customer",
      ttl = "5s",
      onDuplicate = OnDuplicate.REJECT)
  @Transactional
  public Receipt submit(Cart cart) {
    return shop.place(cart.toNewOrder());
  }
}
