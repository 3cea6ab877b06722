package com.example.shop.demo;

import com.example.shop.ShopApplication;
import com.example.shop.demo.ShopClient.ShopResponse;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;

/** Starts the shop, sends duplicate orders, and exits with 0 only if each was placed once. */
public final class Demo {

  private static final int CONCURRENT_REQUESTS = 20;

  private final ShopClient client;
  private boolean passed = true;

  Demo(ShopClient client) {
    this.client = client;
  }

  public static void main(String[] args) {
    boolean passed;
    try (ConfigurableApplicationContext shop = startShop(args)) {
      passed = new Demo(new ShopClient(shop)).run();
    }
    System.exit(passed ? 0 : 1);
  }

  static ConfigurableApplicationContext startShop(String... args) {
    return new SpringApplicationBuilder(ShopApplication.class)
        .main(ShopApplication.class)
        .properties(
            Map.of(
                "server.address", "127.0.0.1",
                "server.port", "0",
                "spring.main.banner-mode", "off",
                "logging.level.root", "warn"))
        .run(args);
  }

  boolean run() {
    // Generates new ids for each run, because an external store retains its records.
    String firstId = "A-" + UUID.randomUUID().toString().substring(0, 8);
    String secondId = "B-" + UUID.randomUUID().toString().substring(0, 8);
    int initialStock = client.getStock();
    System.out.printf("%s teapots are in stock.%n%n", initialStock);

    ShopResponse first = client.placeOrder(firstId, 1);
    reportStep("Order A, for 1 teapot", "placed", first.status() == 200, List.of(first));

    ShopResponse retry = client.placeOrder(firstId, 1);
    reportStep("Order A again", "replayed", retry.equals(first), List.of(retry));

    List<ShopResponse> distinctResponses =
        client.placeOrderConcurrently(secondId, 1, CONCURRENT_REQUESTS).stream()
            .distinct()
            .toList();
    reportStep(
        "Order B, for 1 teapot, " + CONCURRENT_REQUESTS + " times concurrently",
        "one receipt for all",
        distinctResponses.size() == 1 && distinctResponses.getFirst().status() == 200,
        distinctResponses);

    ShopResponse changed = client.placeOrder(firstId, 5);
    reportStep(
        "Order A, changed to 5 teapots", "rejected", changed.status() == 422, List.of(changed));

    int finalStock = client.getStock();
    reportStep(
        finalStock + " teapots are left", "2 sold", finalStock == initialStock - 2, List.of());
    return passed;
  }

  private void reportStep(
      String step, String expected, boolean stepPassed, List<ShopResponse> responses) {
    passed &= stepPassed;
    System.out.printf("%s: %s%s%n", step, stepPassed ? "" : "FAILED, expected: ", expected);
    responses.forEach(
        response -> System.out.printf("  %s %s%n%n", response.status(), response.body()));
  }
}
