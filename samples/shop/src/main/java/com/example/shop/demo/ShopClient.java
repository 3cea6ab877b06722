package com.example.shop.demo;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.springframework.context.ApplicationContext;

/** An HTTP client for the shop. */
final class ShopClient {

  record ShopResponse(int status, String body) {}

  private final HttpClient http = HttpClient.newHttpClient();
  private final URI baseUri;

  ShopClient(ApplicationContext context) {
    String port = context.getEnvironment().getRequiredProperty("local.server.port");
    this.baseUri = URI.create("http://127.0.0.1:" + port);
  }

  ShopResponse placeOrder(String id, int quantity) {
    return post("/orders", createOrderJson(id, quantity));
  }

  List<ShopResponse> placeOrderConcurrently(String id, int quantity, int requestCount) {
    List<CompletableFuture<ShopResponse>> responses =
        Stream.generate(() -> postAsync("/orders", createOrderJson(id, quantity)))
            .limit(requestCount)
            .toList();
    return responses.stream().map(CompletableFuture::join).toList();
  }

  int getStock() {
    return Integer.parseInt(get("/stock/teapot").body());
  }

  ShopResponse get(String path) {
    return send(HttpRequest.newBuilder(baseUri.resolve(path))).join();
  }

  ShopResponse post(String path, String json) {
    return postAsync(path, json).join();
  }

  private static String createOrderJson(String id, int quantity) {
    return """
    {"id": "%s", "sku": "teapot", "quantity": %s}
    """
        .formatted(id, quantity);
  }

  private CompletableFuture<ShopResponse> postAsync(String path, String json) {
    return send(
        HttpRequest.newBuilder(baseUri.resolve(path))
            .header("Content-Type", "application/json")
            .POST(BodyPublishers.ofString(json)));
  }

  private CompletableFuture<ShopResponse> send(HttpRequest.Builder request) {
    return http.sendAsync(request.timeout(Duration.ofMinutes(1)).build(), BodyHandlers.ofString())
        .thenApply(response -> new ShopResponse(response.statusCode(), response.body()));
  }
}
