package com.example.shop.demo;

import static org.assertj.core.api.Assertions.assertThat;

import com.example.shop.demo.ShopClient.ShopResponse;
import dev.idempotency.test.servers.Database;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.util.Locale;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.context.ConfigurableApplicationContext;

class ShopTest {

  @Test
  void placesEachOrderOnceOnH2() {
    assertEachOrderPlacedOnce();
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL", "MYSQL", "MARIADB"})
  void placesEachOrderOnceOnDatabaseServerAndReplaysAfterRestart(ServerKind kind) {
    Database database = Server.getShared(kind).createDatabase();
    String[] settings = {
      "--spring.profiles.active=" + kind.name().toLowerCase(Locale.ROOT),
      "--spring.datasource.url=" + database.getJdbcUrl(),
      "--spring.datasource.username=" + database.getUsername()
    };
    ShopResponse receipt = assertEachOrderPlacedOnce(settings);
    assertReplayAfterRestart(receipt, 95, settings);
  }

  @Test
  void placesEachOrderOnceOnRedisAndReplaysAfterRestart() {
    Server redis = Server.getShared(ServerKind.REDIS);
    String[] settings = {
      "--spring.profiles.active=redis",
      "--spring.data.redis.host=" + redis.host(),
      "--spring.data.redis.port=" + redis.port()
    };
    ShopResponse receipt = assertEachOrderPlacedOnce(settings);
    // The embedded database is empty after the restart, so the receipt must come from Redis.
    assertReplayAfterRestart(receipt, 100, settings);
  }

  @Test
  void demoFailsWhenRecordsExpireImmediately() {
    try (ConfigurableApplicationContext shop = Demo.startShop("--idempotency.ttl=1ms")) {
      assertThat(new Demo(new ShopClient(shop)).run()).isFalse();
    }
  }

  private static ShopResponse assertEachOrderPlacedOnce(String... settings) {
    try (ConfigurableApplicationContext shop = Demo.startShop(settings)) {
      ShopClient client = new ShopClient(shop);
      assertThat(new Demo(client).run()).as("demo result").isTrue();
      assertThat(client.getStock()).isEqualTo(98);

      assertThat(client.placeOrder(" ", 1).status()).as("no id").isEqualTo(400);
      assertThat(client.placeOrder("C", -1).status()).as("negative quantity").isEqualTo(400);
      assertThat(client.placeOrder("C", 200).status()).as("out of stock").isEqualTo(409);
      ShopResponse corrected = client.placeOrder("C", 2);
      assertThat(corrected.status()).isEqualTo(200);
      assertThat(client.getStock()).isEqualTo(96);

      assertOrderLifecycle(client);
      return corrected;
    }
  }

  /** {@link TechniquesTest} runs on H2 only. This executes the same statements on each store. */
  private static void assertOrderLifecycle(ShopClient client) {
    String cart = "{\"customer\": \"c\", \"sku\": \"teapot\", \"quantity\": 1}";
    assertThat(client.post("/checkout", cart).status()).isEqualTo(200);
    assertThat(client.post("/checkout", cart).status()).isEqualTo(409);

    client.post("/orders/C/address", "{\"id\": \"a\", \"address\": \"Home\", \"version\": 0}");
    client.post("/orders/C/payment", "{\"id\": \"p\"}");
    client.post("/orders/C/close", "");
    assertThat(client.get("/orders/C").body())
        .isEqualTo(
            """
            {"status":"CLOSED","paymentId":"p","address":"Home","version":3}\
            """);
    assertThat(client.get("/orders/unknown").status()).isEqualTo(404);
  }

  private static void assertReplayAfterRestart(
      ShopResponse receipt, int expectedStock, String... settings) {
    try (ConfigurableApplicationContext shop = Demo.startShop(settings)) {
      ShopClient client = new ShopClient(shop);
      assertThat(client.placeOrder("C", 2)).isEqualTo(receipt);
      assertThat(client.getStock()).isEqualTo(expectedStock);
    }
  }
}
