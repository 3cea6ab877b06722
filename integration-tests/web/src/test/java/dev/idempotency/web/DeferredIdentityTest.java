package dev.idempotency.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.web.TestHttpClient.TestResponse;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.WebApplicationType;
import org.springframework.context.annotation.Bean;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.security.web.server.util.matcher.ServerWebExchangeMatchers;

/** Calls from coroutines and functional endpoints, in requests that no security filter handles. */
class DeferredIdentityTest {

  private static WebApplication app;

  static class UnmatchedSecurity {
    @Bean
    static SecurityWebFilterChain security(ServerHttpSecurity http) {
      return http.securityMatcher(ServerWebExchangeMatchers.pathMatchers("/unused")).build();
    }
  }

  static class UnmatchedServletSecurity {
    @Bean
    static SecurityFilterChain security(HttpSecurity http) throws Exception {
      return http.securityMatcher("/unused").build();
    }
  }

  @BeforeAll
  static void startApplication() {
    app =
        WebApplication.start(
            WebApplicationType.REACTIVE,
            List.of(
                BlockingOrderService.class,
                CoroutineOrderController.class,
                DeferredOrderEndpoints.class,
                UnmatchedSecurity.class),
            "idempotency.store=memory");
  }

  @AfterAll
  static void stopApplication() {
    app.close();
  }

  @ParameterizedTest
  @ValueSource(strings = {"/coroutine", "/functional", "/functional-coroutine"})
  void synchronousServiceGetsCallerOfItsRequest(String path) {
    assertCallerOwnsRecord(new TestHttpClient(app.port(), path));
  }

  @Test
  void coroutineOfServletHandlerGetsCallerOfItsRequest() {
    try (WebApplication servletApp =
        WebApplication.start(
            WebApplicationType.SERVLET,
            List.of(
                BlockingOrderService.class,
                CoroutineOrderController.class,
                UnmatchedServletSecurity.class),
            "idempotency.store=memory")) {
      assertCallerOwnsRecord(new TestHttpClient(servletApp.port(), "/coroutine"));

      TestHttpClient client = new TestHttpClient(servletApp.port(), "/value-class");
      assertThat(client.body("text/plain", "42").send().body())
          .contains("42")
          .doesNotContain("text");
    }
  }

  private static void assertCallerOwnsRecord(TestHttpClient client) {
    client.body("text/plain", UUID.randomUUID().toString());

    TestResponse first = client.send();

    first.assertNotReplayed(200);
    assertThat(client.send().body()).isEqualTo(first.body());
    client.authenticateAs("bob").send().assertProblem(422, "request-mismatch");
  }
}
