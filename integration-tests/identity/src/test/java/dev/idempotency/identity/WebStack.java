package dev.idempotency.identity;

import com.nimbusds.jose.jwk.source.ImmutableSecret;
import dev.idempotency.TenantResolver;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.security.Principal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import javax.crypto.SecretKey;
import javax.crypto.spec.SecretKeySpec;
import org.springframework.beans.BeanWrapperImpl;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.web.server.WebServerFactory;
import org.springframework.boot.web.server.WebServerFactoryCustomizer;
import org.springframework.context.annotation.Bean;
import org.springframework.http.client.ReactorResourceFactory;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.annotation.web.configuration.EnableWebSecurity;
import org.springframework.security.config.annotation.web.reactive.EnableWebFluxSecurity;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.oauth2.jose.jws.MacAlgorithm;
import org.springframework.security.oauth2.jwt.JwsHeader;
import org.springframework.security.oauth2.jwt.JwtClaimsSet;
import org.springframework.security.oauth2.jwt.JwtEncoderParameters;
import org.springframework.security.oauth2.jwt.NimbusJwtDecoder;
import org.springframework.security.oauth2.jwt.NimbusJwtEncoder;
import org.springframework.security.oauth2.jwt.NimbusReactiveJwtDecoder;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.authentication.AnonymousAuthenticationFilter;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.util.ClassUtils;
import org.springframework.web.server.WebFilter;
import reactor.core.publisher.Mono;

/**
 * A web stack and its shared application. That accepts JWTs, anonymous requests, and a principal in
 * the header X-Remote-User of which Spring Security knows nothing.
 */
@SuppressWarnings("ImmutableEnumChecker") // Each starts its application on first use.
enum WebStack {
  SERVLET,
  REACTIVE;

  /** The value of the applications' TenantResolver. */
  static final AtomicReference<String> TENANT = new AtomicReference<>();

  private static final SecretKey SIGNING_KEY = new SecretKeySpec(new byte[32], "HmacSHA256");
  private static final HttpClient CLIENT =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  private TestApplication application;

  @EnableWebSecurity
  static class ServletSecurityConfiguration {
    @Bean
    SecurityFilterChain filterChain(HttpSecurity http) throws Exception {
      return http.csrf(csrf -> csrf.disable())
          .addFilterAfter(createRemoteUserFilter(), AnonymousAuthenticationFilter.class)
          .oauth2ResourceServer(server ->
              server.jwt(jwt -> jwt.decoder(NimbusJwtDecoder.withSecretKey(SIGNING_KEY).build())))
          .build();
    }

    private static Filter createRemoteUserFilter() {
      return (request, response, chain) ->
          chain.doFilter(
              new HttpServletRequestWrapper((HttpServletRequest) request) {
                @Override
                public Principal getUserPrincipal() {
                  String user = getHeader("X-Remote-User");
                  return user == null ? super.getUserPrincipal() : () -> user;
                }
              },
              response);
    }
  }

  @EnableWebFluxSecurity
  static class ReactiveSecurityConfiguration {
    @Bean
    SecurityWebFilterChain filterChain(ServerHttpSecurity http) {
      return http.csrf(csrf -> csrf.disable())
          .anonymous(_ -> {})
          .oauth2ResourceServer(server ->
              server.jwt(jwt ->
                  jwt.jwtDecoder(NimbusReactiveJwtDecoder.withSecretKey(SIGNING_KEY).build())))
          .build();
    }

    /** Any application that closes stops the global event loops, so the server has its own. */
    @Bean
    WebServerFactoryCustomizer<WebServerFactory> eventLoopCustomizer(
        ReactorResourceFactory resources) {
      return factory -> new BeanWrapperImpl(factory).setPropertyValue("resourceFactory", resources);
    }

    @Bean
    ReactorResourceFactory reactorResourceFactory() {
      ReactorResourceFactory resources = new ReactorResourceFactory();
      resources.setUseGlobalResources(false);
      return resources;
    }

    @Bean
    WebFilter remoteUserFilter() {
      return (exchange, chain) -> {
        String user = exchange.getRequest().getHeaders().getFirst("X-Remote-User");
        return chain.filter(
            user == null ? exchange : exchange.mutate().principal(Mono.just(() -> user)).build());
      };
    }
  }

  static class TenantConfiguration {
    @Bean
    TenantResolver tenantResolver() {
      return TENANT::get;
    }
  }

  /** Returns the Authorization header for a new JWT. Its subject may be null. */
  static String createBearerHeader(String issuer, String subject) {
    JwtClaimsSet.Builder claims =
        JwtClaimsSet.builder().issuer(issuer).id(TestApplication.createUniqueId());
    if (subject != null) {
      claims.subject(subject);
    }
    return "Bearer "
        + new NimbusJwtEncoder(new ImmutableSecret<>(SIGNING_KEY))
            .encode(
                JwtEncoderParameters.from(
                    JwsHeader.with(MacAlgorithm.HS256).build(), claims.build()))
            .getTokenValue();
  }

  TestApplication startApplication(Class<?> configuration, String... properties) {
    List<Class<?>> beans =
        new ArrayList<>(
            List.of(
                OrderController.class,
                OrderService.class,
                DeferredCallController.class,
                DeferredCallController.AsyncOrderService.class,
                configuration));
    if (this == SERVLET) {
      beans.add(ServletSecurityConfiguration.class);
      return TestApplication.start(WebApplicationType.SERVLET, "jdbc", beans, properties);
    }
    // With both servers on the class path, Boot would select Tomcat.
    String boot4 = "org.springframework.boot.reactor.netty.NettyReactiveWebServerFactory";
    String boot3 = "org.springframework.boot.web.embedded.netty.NettyReactiveWebServerFactory";
    beans.add(ClassUtils.resolveClassName(ClassUtils.isPresent(boot4, null) ? boot4 : boot3, null));
    beans.add(ReactiveSecurityConfiguration.class);
    beans.add(WebFilterCallTest.FilterConfiguration.class);
    return TestApplication.start(WebApplicationType.REACTIVE, "redis", beans, properties);
  }

  /** Posts to the shared application. {@code headers} alternates names and values. */
  HttpResponse<String> post(String path, String... headers) {
    if (application == null) {
      application = startApplication(TenantConfiguration.class, "idempotency.http.paths=/paths/**");
    }
    return post(application, path, headers);
  }

  static HttpResponse<String> post(TestApplication target, String path, String... headers) {
    String port = target.context().getEnvironment().getProperty("local.server.port");
    HttpRequest.Builder request =
        HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
            .timeout(Duration.ofSeconds(60))
            .POST(HttpRequest.BodyPublishers.noBody());
    for (int i = 0; i < headers.length; i += 2) {
      request.setHeader(headers[i], headers[i + 1]);
    }
    try {
      return CLIENT.send(request.build(), HttpResponse.BodyHandlers.ofString());
    } catch (IOException | InterruptedException e) {
      throw new IllegalStateException("POST " + path + " failed", e);
    }
  }
}
