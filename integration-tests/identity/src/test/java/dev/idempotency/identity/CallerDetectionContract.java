package dev.idempotency.identity;

import static dev.idempotency.identity.TestApplication.assertConfigurationError;
import static dev.idempotency.identity.TestApplication.assertMismatch;
import static dev.idempotency.identity.TestApplication.createUniqueId;
import static org.assertj.core.api.Assertions.assertThat;

import cn.dev33.satoken.context.mock.SaTokenContextMockUtil;
import cn.dev33.satoken.stp.StpLogic;
import cn.dev33.satoken.stp.StpUtil;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.shiro.authc.AuthenticationInfo;
import org.apache.shiro.authc.AuthenticationToken;
import org.apache.shiro.authc.SimpleAuthenticationInfo;
import org.apache.shiro.authc.UsernamePasswordToken;
import org.apache.shiro.mgt.DefaultSecurityManager;
import org.apache.shiro.realm.AuthenticatingRealm;
import org.apache.shiro.subject.Subject;
import org.apache.shiro.util.ThreadContext;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.security.authentication.TestingAuthenticationToken;
import org.springframework.security.authentication.UsernamePasswordAuthenticationToken;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.context.ReactiveSecurityContextHolder;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.security.oauth2.client.authentication.OAuth2AuthenticationToken;
import org.springframework.security.oauth2.core.DefaultOAuth2AuthenticatedPrincipal;
import org.springframework.security.oauth2.core.OAuth2AccessToken;
import org.springframework.security.oauth2.core.oidc.OidcIdToken;
import org.springframework.security.oauth2.core.oidc.user.DefaultOidcUser;
import org.springframework.security.oauth2.core.user.DefaultOAuth2User;
import org.springframework.security.oauth2.jwt.Jwt;
import org.springframework.security.oauth2.server.resource.authentication.BearerTokenAuthentication;
import org.springframework.security.oauth2.server.resource.authentication.JwtAuthenticationToken;

/** Callers from Spring Security, Sa-Token and Shiro, outside HTTP requests. */
abstract class CallerDetectionContract {

  private static final String ISSUER = "https://first.example";
  private static final String OTHER_ISSUER = "https://second.example";
  private static final Map<String, TestApplication> APPLICATIONS = new HashMap<>();

  private final String key = createUniqueId();
  private final OrderService orders;

  CallerDetectionContract(String store) {
    orders =
        APPLICATIONS
            .computeIfAbsent(store, _ -> TestApplication.start(store, List.of(OrderService.class)))
            .getBean(OrderService.class);
  }

  @AfterAll
  static void closeApplications() {
    APPLICATIONS.values().forEach(TestApplication::close);
    APPLICATIONS.clear();
  }

  @AfterEach
  void clearLogins() {
    SecurityContextHolder.clearContext();
    SaTokenContextMockUtil.clearContext();
    ThreadContext.remove();
  }

  enum TokenType {
    JWT,
    CONVERTED_JWT,
    OPAQUE,
    OIDC_LOGIN,
    OAUTH2_LOGIN;

    /** Returns a new token for the subject "alice". */
    Authentication authenticate(String issuer) {
      String value = createUniqueId();
      Map<String, Object> claims = Map.of("sub", "alice", "iss", issuer);
      Jwt jwt = new Jwt(value, null, null, Map.of("alg", "none"), claims);
      return switch (this) {
        case JWT -> new JwtAuthenticationToken(jwt, List.of());
        case CONVERTED_JWT -> new UsernamePasswordAuthenticationToken("alice", jwt, List.of());
        case OPAQUE ->
            new BearerTokenAuthentication(
                new DefaultOAuth2AuthenticatedPrincipal(claims, List.of()),
                new OAuth2AccessToken(OAuth2AccessToken.TokenType.BEARER, value, null, null),
                List.of());
        case OIDC_LOGIN ->
            new OAuth2AuthenticationToken(
                new DefaultOidcUser(List.of(), new OidcIdToken(value, null, null, claims)),
                List.of(),
                "one-registration");
        case OAUTH2_LOGIN ->
            new OAuth2AuthenticationToken(
                new DefaultOAuth2User(List.of(), Map.of("id", "alice"), "id"), List.of(), issuer);
      };
    }
  }

  @ParameterizedTest
  @EnumSource
  void issuerSeparatesEqualSubjects(TokenType type) {
    setAuthentication(type.authenticate(ISSUER));
    String result = orders.placeOrder(key);
    setAuthentication(type.authenticate(ISSUER));
    assertThat(orders.placeOrder(key)).isEqualTo(result);

    setAuthentication(type.authenticate(OTHER_ISSUER));
    assertMismatch(() -> orders.placeOrder(key));
  }

  @ParameterizedTest
  @EnumSource
  void issuerCountsInReactiveContext(TokenType type) {
    Function<String, String> placeOrder =
        issuer ->
            orders
                .placeOrderReactively(key)
                .contextWrite(
                    ReactiveSecurityContextHolder.withAuthentication(type.authenticate(issuer)))
                .block();

    assertThat(placeOrder.apply(ISSUER)).isEqualTo(placeOrder.apply(ISSUER));
    assertMismatch(() -> placeOrder.apply(OTHER_ISSUER));
  }

  @ParameterizedTest
  @EnumSource
  void issuerCountsInPrincipalArgument(TokenType type) {
    assertThat(orders.placeOrderAs(key, type.authenticate(ISSUER)))
        .isEqualTo(orders.placeOrderAs(key, type.authenticate(ISSUER)));
    assertMismatch(() -> orders.placeOrderAs(key, type.authenticate(OTHER_ISSUER)));
  }

  @Test
  void authenticatedCallerWithoutStableNameIsRejected() {
    assertConfigurationError(() -> orders.placeOrderAs(key, () -> null), "CallerResolver");
    for (Object principal : List.of("", new Object())) {
      setAuthentication(new TestingAuthenticationToken(principal, "", "ROLE_USER"));
      assertConfigurationError(() -> orders.placeOrder(key), "CallerResolver");
      assertConfigurationError(() -> orders.placeOrderReactively(key).block(), "CallerResolver");
    }
  }

  @Test
  void callerWithoutStableNameIsIgnoredWhereNoCallerIsNeeded() {
    setAuthentication(new TestingAuthenticationToken(new Object(), "", "ROLE_USER"));

    assertThat(orders.placeSharedOrder(key)).isEqualTo(orders.placeSharedOrder(key));
    assertThat(orders.placeOrderWithOptionalKey(null)).isNotNull();
  }

  @Test
  void callOutsideAnyLoginHasNoCaller() {
    assertThat(orders.placeOrder(key)).isEqualTo(orders.placeOrder(key));
    assertThat(ThreadContext.getSubject()).isNull();
  }

  @Test
  void saTokenLoginIdAndTypeSeparateCallers() {
    logInWithSaToken(StpUtil.getStpLogic(), 1);
    String result = orders.placeOrder(key);
    String cart = orders.submitCart(key);
    logInWithSaToken(StpUtil.getStpLogic(), 1);
    assertThat(orders.placeOrder(key)).isEqualTo(result);
    assertThat(orders.submitCart(key)).isEqualTo(cart);

    logInWithSaToken(StpUtil.getStpLogic(), 2);
    assertMismatch(() -> orders.placeOrder(key));
    assertThat(orders.submitCart(key)).isNotEqualTo(cart);

    logInWithSaToken(new StpLogic("admin"), 1);
    assertMismatch(() -> orders.placeOrder(key));
  }

  @Test
  void shiroPrincipalAndRealmSeparateCallers() {
    Subject alice = logInWithShiro("alice", "customers");
    String result = alice.execute(() -> orders.placeOrder(key));
    assertThat(logInWithShiro("alice", "customers").execute(() -> orders.placeOrder(key)))
        .isEqualTo(result);

    for (Subject other :
        List.of(logInWithShiro("bob", "customers"), logInWithShiro("alice", "staff"))) {
      other.execute(() -> assertMismatch(() -> orders.placeOrder(key)));
    }
    ThreadContext.bind(alice);
    assertThat(orders.placeOrder(key)).isEqualTo(result);
  }

  @Test
  void shiroPrincipalWithoutStableNameIsRejected() {
    record Account(long id, Instant lastLogin) {}
    ThreadContext.bind(logInWithShiro(new Account(1, Instant.now()), "customers"));

    assertConfigurationError(() -> orders.placeOrder(key), "Account", "CallerResolver");
    assertThat(orders.placeSharedOrder(key)).isNotNull();
  }

  private static void setAuthentication(Authentication authentication) {
    SecurityContextHolder.getContext().setAuthentication(authentication);
  }

  private static void logInWithSaToken(StpLogic logic, int loginId) {
    SaTokenContextMockUtil.setMockContext();
    logic.login(loginId);
  }

  private static Subject logInWithShiro(Object principal, String realmName) {
    AuthenticatingRealm realm =
        new AuthenticatingRealm() {
          @Override
          protected AuthenticationInfo doGetAuthenticationInfo(AuthenticationToken token) {
            return new SimpleAuthenticationInfo(principal, "password", realmName);
          }
        };
    Subject subject = new Subject.Builder(new DefaultSecurityManager(realm)).buildSubject();
    subject.login(new UsernamePasswordToken("user", "password"));
    return subject;
  }
}
