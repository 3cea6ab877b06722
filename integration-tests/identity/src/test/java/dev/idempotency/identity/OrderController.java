package dev.idempotency.identity;

import static dev.idempotency.identity.TestApplication.createUniqueId;

import dev.idempotency.Idempotent;
import dev.idempotency.NotHashed;
import java.util.Map;
import org.springframework.http.HttpHeaders;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Mono;

/** Handlers for both web stacks. Each execution returns a new id. */
@RestController
class OrderController {

  record OrderForm(String shopId) {}

  private final OrderService orders;

  OrderController(OrderService orders) {
    this.orders = orders;
  }

  @PostMapping("/business-key")
  @Idempotent(key = "#key")
  public String handleBusinessKey(@RequestParam String key) {
    return createUniqueId();
  }

  @PostMapping("/api-key")
  @Idempotent(key = "#key")
  public String handleApiKey(@RequestParam String key, @RequestHeader("X-Api-Key") String apiKey) {
    return createUniqueId();
  }

  @PostMapping("/business-key-shared")
  @Idempotent(key = "#key", shared = true)
  public Mono<String> handleSharedBusinessKey(@RequestParam String key) {
    return Mono.just(createUniqueId());
  }

  @PostMapping("/mono-service")
  public Mono<String> callReactiveService(@RequestParam String key) {
    return orders.placeOrderReactively(key);
  }

  @PostMapping("/plain-service")
  @Idempotent(shared = true)
  public String callPlainService(@RequestParam String key) {
    return orders.placeOrder(key);
  }

  @PostMapping("/plain-service-from-mono")
  @Idempotent(shared = true)
  public Mono<String> callPlainServiceFromMono(@RequestParam String key) {
    return Mono.just(orders.placeOrder(key));
  }

  @PostMapping("/paths/plain-service")
  public String callPlainServiceUnderPaths(@RequestParam String key) {
    return orders.placeOrder(key);
  }

  @PostMapping("/paths/plain-service-from-mono")
  public Mono<String> callPlainServiceFromMonoUnderPaths(@RequestParam String key) {
    return Mono.just(orders.placeOrder(key));
  }

  @PostMapping("/header-key")
  @Idempotent
  public String handleHeaderKey(
      @RequestHeader(name = "shop-id", required = false) String shopId,
      @RequestHeader(required = false) String traceparent,
      @RequestHeader(name = "X-Request-Id", required = false) String requestId,
      @RequestHeader(name = "X-Signature", required = false) String signature,
      @RequestHeader("Authorization") String authorization) {
    return createUniqueId();
  }

  @PostMapping("/request-hash")
  @Idempotent(key = "#requestHash", ttl = "1m")
  public Mono<String> handleRequestHash(
      @RequestHeader(name = "shop-id", required = false) String shopId) {
    return Mono.just(createUniqueId());
  }

  @PostMapping("/header-map")
  @Idempotent
  public String handleHeaderMap(@RequestHeader Map<String, String> headers) {
    return createUniqueId();
  }

  @PostMapping("/model-attribute")
  @Idempotent
  public String handleModelAttribute(OrderForm form) {
    return form.shopId() + createUniqueId();
  }

  @PostMapping("/arguments")
  @Idempotent
  public String handleHashedArguments(
      @RequestHeader HttpHeaders headers,
      @RequestHeader(required = false) String traceparent,
      @NotHashed @RequestHeader(name = "client-version", required = false) String version) {
    return createUniqueId();
  }

  @PostMapping("/fingerprint")
  @Idempotent(fingerprint = "#key")
  public String handleFingerprint(
      @RequestParam String key, @RequestHeader(name = "shop-id", required = false) String shopId) {
    return createUniqueId();
  }

  @PostMapping("/paths/orders")
  public String handlePath(
      @RequestHeader(name = "shop-id", required = false) String shopId,
      @NotHashed @RequestHeader(name = "client-version", required = false) String version,
      @RequestHeader(required = false) String traceparent) {
    return createUniqueId();
  }
}
