package com.example.shop.demo;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.example.shop.OrderState;
import com.example.shop.OrderState.Status;
import com.example.shop.Orders;
import com.example.shop.demo.ShopClient.ShopResponse;
import java.time.Duration;
import java.util.UUID;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;

/** Each test sends a request that only one of the five techniques handles. */
class TechniquesTest {

  private static ConfigurableApplicationContext shop;
  private static ShopClient client;

  private final String orderId = UUID.randomUUID().toString();
  private final int initialStock = client.getStock();

  @BeforeAll
  static void startShop() {
    shop = Demo.startShop();
    client = new ShopClient(shop);
  }

  @AfterAll
  static void stopShop() {
    shop.close();
  }

  @Test
  void contentKeyRejectsDoubleSubmitUntilTtl() {
    assertThat(submitCart("first").status()).isEqualTo(200);
    assertThat(submitCart("first").status()).as("the second click").isEqualTo(409);
    assertThat(submitCart("second").status()).as("another customer").isEqualTo(200);
    assertThat(client.getStock()).isEqualTo(initialStock - 2);

    await().atMost(Duration.ofMinutes(1)).until(() -> submitCart("first").status() == 200);
    assertThat(client.getStock()).isEqualTo(initialStock - 3);
  }

  @Test
  void deduplicationRecordReplaysFirstReceipt() {
    ShopResponse receipt = client.placeOrder(orderId, 1);

    assertThat(receipt.status()).isEqualTo(200);
    assertThat(client.placeOrder(orderId, 1)).isEqualTo(receipt);
    assertThat(client.getStock()).isEqualTo(initialStock - 1);
  }

  @Test
  void stateMachineRejectsSecondPaymentWithNewKey() {
    client.placeOrder(orderId, 1);
    ShopResponse paid = pay("card");

    assertThat(pay("transfer").status()).isEqualTo(409);
    assertThat(pay("card")).as("a retry of the first payment").isEqualTo(paid);
    assertThat(getOrderState()).isEqualTo(new OrderState(Status.PAID, "card", null, 1));
  }

  @Test
  void stateMachineRejectsPaymentOfClosedOrder() {
    client.placeOrder(orderId, 1);
    ShopResponse closed = client.post("/orders/" + orderId + "/close", "");

    assertThat(pay("late").status()).isEqualTo(409);
    assertThat(client.post("/orders/" + orderId + "/close", "")).isEqualTo(closed);
    assertThat(getOrderState()).isEqualTo(new OrderState(Status.CLOSED, null, null, 1));
  }

  @Test
  void versionColumnRejectsStaleUpdateAndAcceptsRetry() {
    client.placeOrder(orderId, 1);
    changeAddress("from-laptop", "Home", 0);

    assertThat(changeAddress("from-phone", "Office", 0).status()).isEqualTo(409);
    assertThat(getOrderState()).isEqualTo(new OrderState(Status.UNPAID, null, "Home", 1));

    assertThat(changeAddress("from-phone", "Office", 1).status()).isEqualTo(200);
    assertThat(getOrderState()).isEqualTo(new OrderState(Status.UNPAID, null, "Office", 2));
  }

  @Test
  void uniqueConstraintRejectsDuplicateAfterRecordDeletion() {
    client.placeOrder(orderId, 1);
    shop.getBean(JdbcTemplate.class).update("DELETE FROM idempotency_record");

    assertThat(client.placeOrder(orderId, 1).status()).isEqualTo(409);
    assertThat(client.getStock()).isEqualTo(initialStock - 1);
  }

  private ShopResponse submitCart(String customerId) {
    String cart =
        """
        {"customer": "%s", "sku": "teapot", "quantity": 1}
        """
            .formatted(customerId);
    return client.post("/checkout", cart);
  }

  private ShopResponse pay(String paymentId) {
    return client.post("/orders/" + orderId + "/payment", "{\"id\": \"" + paymentId + "\"}");
  }

  private ShopResponse changeAddress(String changeId, String address, int version) {
    String change =
        """
        {"id": "%s", "address": "%s", "version": %s}
        """
            .formatted(changeId, address, version);
    return client.post("/orders/" + orderId + "/address", change);
  }

  private OrderState getOrderState() {
    return shop.getBean(Orders.class).getState(orderId);
  }
}
