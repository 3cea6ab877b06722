package dev.idempotency.identity;

import static dev.idempotency.identity.TestApplication.createUniqueId;
import static dev.idempotency.identity.WebStack.createBearerHeader;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.RequestMismatchException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.annotation.Bean;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.server.WebFilter;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Guarded calls that a {@code WebFilter} makes. */
class WebFilterCallTest {

  private static final String ISSUER = "https://first.example";

  private final String key = createUniqueId();

  /** Its filters respond with the result of a call, or with the message of its exception. */
  static class FilterConfiguration {

    @Bean
    @Order(Ordered.HIGHEST_PRECEDENCE)
    WebFilter filterBeforeSecurity(OrderService orders) {
      return createFilter("/before-security", orders);
    }

    @Bean
    WebFilter filterAfterSecurity(OrderService orders) {
      return createFilter("/after-security", orders);
    }

    private static WebFilter createFilter(String path, OrderService orders) {
      return (exchange, chain) -> {
        if (!exchange.getRequest().getPath().value().equals(path)) {
          return chain.filter(exchange);
        }
        var parameters = exchange.getRequest().getQueryParams();
        ServerHttpResponse response = exchange.getResponse();
        return response.writeWith(
            placeOrder(orders, parameters.getFirst("call"), parameters.getFirst("key"))
                .onErrorResume(failure -> Mono.just(failure.toString()))
                .map(text -> response.bufferFactory().wrap(text.getBytes(UTF_8))));
      };
    }

    private static Mono<String> placeOrder(OrderService orders, String call, String key) {
      return switch (call) {
        case "mono" -> orders.placeOrderReactively(key);
        case "shared" -> Mono.fromCallable(() -> orders.placeSharedOrder(key));
        case "synchronous" -> Mono.fromCallable(() -> orders.placeOrder(key));
        case "worker" ->
            Mono.fromCallable(() -> orders.placeOrder(key))
                .subscribeOn(Schedulers.boundedElastic());
        default -> throw new IllegalArgumentException("Unknown call: " + call);
      };
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "/before-security?call=mono",
        "/before-security?call=synchronous",
        "/after-security?call=synchronous",
        "/after-security?call=worker"
      })
  void callWithUnknownCallerIsRefused(String target) {
    assertThat(post(target, "alice"))
        .contains(IdempotencyConfigurationException.class.getName(), "WebFilter", "shared = true");
  }

  @Test
  void monoMethodHasAuthenticatedCallerAndTenantHeader() {
    String target = "/after-security?call=mono";
    String result = post(target, "alice");

    assertThat(post(target, "alice")).isEqualTo(result).doesNotContain("Exception");
    assertThat(post(target, "bob")).contains(RequestMismatchException.class.getName());
    assertThat(post(target, "alice", "other")).contains(RequestMismatchException.class.getName());
  }

  @Test
  void sharedOperationNeedsNoCaller() {
    String target = "/before-security?call=shared";

    assertThat(post(target, "alice")).isEqualTo(post(target, "bob")).doesNotContain("Exception");
  }

  private String post(String target, String user) {
    return post(target, user, "default");
  }

  private String post(String target, String user, String tenant) {
    return WebStack.REACTIVE
        .post(
            target + "&key=" + key,
            "Authorization",
            createBearerHeader(ISSUER, user),
            "X-Tenant-Id",
            tenant)
        .body();
  }
}
