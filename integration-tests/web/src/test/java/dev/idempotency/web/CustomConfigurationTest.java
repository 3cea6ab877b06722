package dev.idempotency.web;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.test.servers.FaultProxy;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import dev.idempotency.web.CustomApi.CustomBeans;
import dev.idempotency.web.CustomApi.PermitAllServletSecurity;
import dev.idempotency.web.CustomApi.ReactiveAuthentication;
import dev.idempotency.web.CustomApi.ServletAuthentication;
import dev.idempotency.web.TestHttpClient.TestResponse;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * An application with a custom caller resolver, exception handlers, codec, policy and properties.
 */
class CustomConfigurationTest {

  private static final String UNPROXIED_PREFIXES =
      "dev.idempotency.web.EndpointUnderTest#listUnproxiedPrefixes";

  private static final Map<WebStack, WebApplication> APPS = new HashMap<>();
  private static FaultProxy redis;

  @BeforeAll
  static void start() {
    redis = FaultProxy.start(Server.getShared(ServerKind.REDIS));
    for (WebStack stack : WebStack.values()) {
      List<Class<?>> beans =
          stack == WebStack.TOMCAT
              ? List.of(
                  CustomBeans.class,
                  PermitAllServletSecurity.class,
                  ServletAuthentication.class,
                  ServletApi.Paths.class,
                  ServletApi.Annotated.class)
              : List.of(
                  CustomBeans.class,
                  ReactiveAuthentication.class,
                  ReactiveApi.Paths.class,
                  ReactiveApi.Annotated.class);
      APPS.put(
          stack,
          WebApplication.start(
              stack.type,
              beans,
              "idempotency.store=redis",
              "idempotency.store-timeout=4s",
              "spring.data.redis.host=" + redis.host(),
              "spring.data.redis.port=" + redis.port(),
              "idempotency.http.paths[0]=/paths/**",
              "idempotency.http.methods=post, put",
              "idempotency.http.required=true",
              "idempotency.http.max-wait=30s",
              "idempotency.http.header=X-Request-Key"));
    }
  }

  @AfterAll
  static void stop() {
    APPS.values().forEach(WebApplication::close);
    redis.close();
  }

  private static TestHttpClient createClient(EndpointUnderTest endpoint, String handler) {
    TestHttpClient client =
        new TestHttpClient(APPS.get(endpoint.stack()).port(), endpoint.path() + handler);
    return client
        .header("X-Request-Key", client.key)
        .header("X-User", "alice")
        .header("Authorization");
  }

  @ParameterizedTest
  @MethodSource(UNPROXIED_PREFIXES)
  void callerComesFromCustomAuthentication(EndpointUnderTest endpoint) {
    TestHttpClient client = createClient(endpoint, "/own");
    TestResponse alice = client.send();

    client.header("X-User", "bob").send().assertNotReplayed(201);
    client.header("X-User", "alice").send().assertReplays(alice);
    client.behavior.allowed = false;
    client.send().assertNotReplayed(401);
  }

  @ParameterizedTest
  @MethodSource(UNPROXIED_PREFIXES)
  void controllerAdviceOverridesProblemResponses(EndpointUnderTest endpoint) {
    TestHttpClient client = createClient(endpoint, "/own").method("PUT");
    client.send().assertNotReplayed(201);

    assertThat(client.body("text/plain", "other").send().body()).isEqualTo("our request-mismatch");
    assertThat(client.header("X-Request-Key").send().body()).isEqualTo("our invalid-key");
  }

  @ParameterizedTest
  @MethodSource(UNPROXIED_PREFIXES)
  void duplicateWaitsIfMaxWaitIsSet(EndpointUnderTest endpoint) throws Exception {
    TestHttpClient client = createClient(endpoint, "/own");
    client.behavior.blockHandler();
    var first = client.start();
    client.behavior.awaitEntry();
    var second = client.start();
    assertThatThrownBy(() -> second.get(150, TimeUnit.MILLISECONDS))
        .isInstanceOf(TimeoutException.class);
    client.behavior.unblockHandler();

    second.join().assertReplays(first.join());
  }

  @ParameterizedTest
  @MethodSource(UNPROXIED_PREFIXES)
  void contentParsedByFilterIsHashed(EndpointUnderTest endpoint) {
    String type = "application/x-www-form-urlencoded";
    TestHttpClient form = createClient(endpoint, "/form");
    TestResponse first = form.body(type, "a=1&b=2").send();
    assertThat(form.behavior.received).isEqualTo("12");
    form.body(type, "b=2&a=1").send().assertReplays(first);
    form.body(type, "a=1&b=3").send().assertNotReplayed(418);

    TestHttpClient upload = createClient(endpoint, "/upload");
    first = RequestParsingTest.sendUpload(upload, "one", "content");
    assertThat(upload.behavior.received).isEqualTo("content");
    RequestParsingTest.sendUpload(upload, "two", "content").assertReplays(first);
    RequestParsingTest.sendUpload(upload, "one", "changed").assertNotReplayed(418);
  }

  @ParameterizedTest
  @EnumSource
  void codecAndPolicyReceiveHandlerReturnValue(WebStack stack) {
    TestHttpClient client = createClient(new EndpointUnderTest(stack, "/annotated"), "/quote");
    assertThat(client.send().body()).isEqualTo("{\"text\":\"busy\"}");
    TestResponse first = client.send();

    assertThat(first.body()).isEqualTo("{\"text\":\"run 2\"}");
    client.send().assertReplays(first);
  }

  @Test
  void handlerDoesNotRunDuringStoreOutage() {
    List<TestHttpClient> clients =
        EndpointUnderTest.listUnproxiedPrefixes()
            .map(endpoint -> createClient(endpoint, "/own"))
            .toList();
    redis.bufferTraffic();
    try {
      for (var rejection : clients.stream().map(TestHttpClient::start).toList()) {
        rejection.join().assertProblem(503, "store-unavailable");
        assertThat(rejection.join().header("Retry-After")).isEqualTo("1");
      }
    } finally {
      redis.resumeTraffic();
    }
    for (TestHttpClient client : clients) {
      client.sendUntilCompleted().assertNotReplayed(201);
      assertThat(client.behavior.executionCount).hasValue(1);
    }
  }
}
