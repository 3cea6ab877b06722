package dev.idempotency.identity;

import static dev.idempotency.identity.TestApplication.createUniqueId;
import static dev.idempotency.identity.WebStack.createBearerHeader;
import static org.assertj.core.api.Assertions.assertThat;

import cn.dev33.satoken.SaManager;
import cn.dev33.satoken.dao.SaTokenDao;
import cn.dev33.satoken.dao.SaTokenDaoDefaultImpl;
import cn.dev33.satoken.stp.StpUtil;
import dev.idempotency.CallerResolver;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.annotation.Bean;
import reactor.core.scheduler.Schedulers;

/** Callers, tenants and headers of HTTP requests. */
abstract class HttpIdentityContract {

  private static final String AUTHORIZATION = "Authorization";
  private static final String ISSUER = "https://first.example";

  private final String key = createUniqueId();
  private final WebStack stack;

  HttpIdentityContract(WebStack stack) {
    this.stack = stack;
  }

  @AfterEach
  void clearTenant() {
    WebStack.TENANT.set(null);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"/header-key", "/request-hash", "/paths/orders", "/business-key", "/mono-service"})
  void issuerSeparatesEqualSubjects(String path) {
    assertReplay(postAsAlice(path), postAsAlice(path));
    assertMismatchStatus(
        postAsAlice(path, AUTHORIZATION, createBearerHeader("https://second.example", "alice")));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"/business-key", "/mono-service", "/plain-service", "/plain-service-from-mono"})
  void authorizationHeaderIsFallbackCaller(String path) {
    assertReplay(post(path, AUTHORIZATION, "Session a"), post(path, AUTHORIZATION, "Session a"));
    assertMismatchStatus(post(path, AUTHORIZATION, "Session b"));
    assertMismatchStatus(post(path));
  }

  @ParameterizedTest
  @ValueSource(strings = {"/business-key", "/mono-service", "/plain-service"})
  void requestPrincipalPrecedesAuthorizationHeader(String path) {
    assertReplay(
        post(path, "X-Remote-User", "alice", AUTHORIZATION, "Session a"),
        post(path, "X-Remote-User", "alice", AUTHORIZATION, "Session b"));
    assertMismatchStatus(post(path, "X-Remote-User", "bob", AUTHORIZATION, "Session a"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "/plain-service",
        "/plain-service-from-mono",
        "/paths/plain-service",
        "/paths/plain-service-from-mono"
      })
  void plainServiceTakesCallerOfItsHandler(String path) {
    assertReplay(
        post(path, AUTHORIZATION, createBearerHeader(ISSUER, "alice")),
        post(path, AUTHORIZATION, createBearerHeader(ISSUER, "alice")));
    assertMismatchStatus(post(path, AUTHORIZATION, createBearerHeader(ISSUER, "bob")));
  }

  @Test
  void anonymousRequestsShareBusinessKey() {
    assertReplay(post("/business-key"), post("/business-key"));
  }

  @Test
  void boundApiKeyCountsWithoutCaller() {
    assertReplay(post("/api-key", "X-Api-Key", "a"), post("/api-key", "X-Api-Key", "a"));
    assertMismatchStatus(post("/api-key", "X-Api-Key", "b"));
  }

  @Test
  void boundApiKeyDoesNotCountWithCaller() {
    assertReplay(
        postAsAlice("/api-key", "X-Api-Key", "a"), postAsAlice("/api-key", "X-Api-Key", "b"));
  }

  @Test
  void sharedHandlerNeedsNoCaller() {
    String path = "/business-key-shared";
    String withoutSubject = createBearerHeader(ISSUER, null);

    assertReplay(post(path, AUTHORIZATION, "Session a"), post(path, AUTHORIZATION, withoutSubject));
    assertThat(post("/business-key", AUTHORIZATION, withoutSubject).statusCode()).isEqualTo(500);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "/header-key",
        "/request-hash",
        "/paths/orders",
        "/header-map",
        "/arguments",
        "/model-attribute"
      })
  void boundHeaderCounts(String path) {
    assertReplay(postAsAlice(path, "shop-id", "1"), postAsAlice(path, "Shop-ID", "1"));
    assertMismatchStatus(postAsAlice(path, "shop-id", "2"));
    assertMismatchStatus(postAsAlice(path));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"/header-key", "/request-hash", "/paths/orders", "/header-map", "/arguments"})
  void deliveryHeadersDoNotCount(String path) {
    HttpResponse<String> first = postAsAlice(path);

    for (String header :
        List.of(
            "traceparent",
            "X-B3-TraceId",
            "X-Request-Id",
            "X-Signature",
            "Cookie",
            "X-Forwarded-For",
            "User-Agent")) {
      assertReplay(first, postAsAlice(path, header, "changed=1"));
    }
    assertReplay(first, postAsAlice(path, "Idempotency-Key", '"' + key + '"'));
  }

  @ParameterizedTest
  @CsvSource({
    "/arguments, client-version",
    "/paths/orders, client-version",
    "/header-key, not-bound",
    "/fingerprint, shop-id"
  })
  void unboundOrExcludedHeaderDoesNotCount(String path, String header) {
    assertReplay(postAsAlice(path, header, "1"), postAsAlice(path, header, "2"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "/header-key",
        "/request-hash",
        "/paths/orders",
        "/fingerprint",
        "/business-key-shared",
        "/mono-service"
      })
  void tenantHeaderIsBoundary(String path) {
    assertReplay(postAsAlice(path, "X-Tenant-Id", "a"), postAsAlice(path, "x-tenant-id", "a"));
    assertMismatchStatus(postAsAlice(path, "X-Tenant-Id", "b"));
    assertMismatchStatus(postAsAlice(path, "X-Tenant-Id", "a", "Tenant-Id", "b"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"/plain-service", "/plain-service-from-mono"})
  void tenantHeaderIsBoundaryOfPlainService(String path) {
    assertReplay(post(path, "Tenant-Id", "a"), post(path, "Tenant-Id", "a"));
    assertMismatchStatus(post(path, "Tenant-Id", "b"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"/header-key", "/request-hash", "/paths/orders"})
  void tenantResolverGivesScope(String path) {
    WebStack.TENANT.set("a");
    HttpResponse<String> first = postAsAlice(path);
    WebStack.TENANT.set("b");
    HttpResponse<String> second = postAsAlice(path);

    assertThat(second.body()).isNotEqualTo(first.body());
    assertReplay(second, postAsAlice(path));
    WebStack.TENANT.set("a");
    assertReplay(first, postAsAlice(path));
  }

  @ParameterizedTest
  @ValueSource(strings = {"/business-key", "/mono-service"})
  void saTokenLoginIsReadOffTheEventLoop(String path) {
    List<Boolean> onEventLoop = new CopyOnWriteArrayList<>();
    SaTokenDao original = SaManager.getSaTokenDao();
    SaManager.setSaTokenDao(
        new SaTokenDaoDefaultImpl() {
          @Override
          public String get(String name) {
            onEventLoop.add(Schedulers.isInNonBlockingThread());
            return super.get(name);
          }
        });
    try {
      assertReplay(
          post(path, "satoken", StpUtil.createLoginSession(1)),
          post(path, "Cookie", "satoken=" + StpUtil.createLoginSession(1)));
      assertMismatchStatus(post(path, "satoken", StpUtil.createLoginSession(2)));
      assertThat(onEventLoop).containsOnly(false);
    } finally {
      SaManager.setSaTokenDao(original);
    }
  }

  static final class LoginContext {
    private LoginContext() {}

    static Long getUserId() {
      return null;
    }
  }

  static class CallerConfiguration {
    @Bean
    CallerResolver callerResolver() {
      return () -> Objects.toString(LoginContext.getUserId(), null);
    }
  }

  @Test
  void resolverBeanAndHashedHeadersReplaceDefaults() {
    String path = "/business-key?key=" + key;
    // Closing a reactive application would dispose the event loops of the shared one.
    TestApplication application =
        stack.startApplication(
            CallerConfiguration.class, "idempotency.http.hashed-headers=X-Api-Key");

    assertReplay(
        WebStack.post(application, path, AUTHORIZATION, "Session a", "X-Tenant-Id", "a"),
        WebStack.post(application, path, AUTHORIZATION, "Session b", "X-Tenant-Id", "b"));
    assertMismatchStatus(WebStack.post(application, path, "X-Api-Key", "other"));
  }

  /** Posts with a new JWT and this test's idempotency key. */
  private HttpResponse<String> postAsAlice(String path, String... headers) {
    return post(
        path,
        prependHeaders(
            headers, "Idempotency-Key", key, AUTHORIZATION, createBearerHeader(ISSUER, "alice")));
  }

  /** Posts with this test's business key and a new idempotency key. */
  private HttpResponse<String> post(String path, String... headers) {
    return stack.post(
        path + "?key=" + key, prependHeaders(headers, "Idempotency-Key", createUniqueId()));
  }

  private static String[] prependHeaders(String[] headers, String... defaults) {
    return Stream.concat(Stream.of(defaults), Stream.of(headers)).toArray(String[]::new);
  }

  private static void assertReplay(HttpResponse<String> first, HttpResponse<String> retry) {
    assertThat(List.of(first.statusCode(), retry.statusCode())).containsOnly(200);
    assertThat(retry.body()).isEqualTo(first.body());
  }

  private static void assertMismatchStatus(HttpResponse<String> response) {
    assertThat(response.statusCode()).as(response.body()).isEqualTo(422);
  }
}
