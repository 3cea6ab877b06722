package com.example.shop;

import com.example.shop.Orders.AddressChange;
import com.example.shop.Orders.Payment;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;

@RestController
class ShopController {

  private final Checkout checkout;
  private final Shop shop;
  private final Orders orders;

  ShopController(Checkout checkout, Shop shop, Orders orders) {
    this.checkout = checkout;
    this.shop = shop;
    this.orders = orders;
  }

  @PostMapping("/checkout")
  Receipt submit(@RequestBody Cart cart) {
    return checkout.submit(cart);
  }

  @PostMapping("/orders")
  Receipt place(@RequestBody Order order) {
    return shop.place(order);
  }

  @GetMapping("/orders/{id}")
  OrderState getOrder(@PathVariable String id) {
    return orders.getState(id);
  }

  @PostMapping("/orders/{id}/payment")
  OrderState pay(@PathVariable String id, @RequestBody Payment payment) {
    return orders.pay(id, payment);
  }

  @PostMapping("/orders/{id}/address")
  OrderState changeAddress(@PathVariable String id, @RequestBody AddressChange change) {
    return orders.changeAddress(id, change);
  }

  @PostMapping("/orders/{id}/close")
  OrderState close(@PathVariable String id) {
    return orders.close(id);
  }

  @GetMapping("/stock/{sku}")
  int getStock(@PathVariable String sku) {
    return shop.getStock(sku);
  }
}
