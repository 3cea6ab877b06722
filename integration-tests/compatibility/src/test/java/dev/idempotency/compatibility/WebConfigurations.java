package dev.idempotency.compatibility;

import com.nimbusds.jose.jwk.source.ImmutableSecret;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import java.time.Duration;
import java.time.Instant;
import java.util.UUID;
import javax.crypto.SecretKey;
import javax.crypto.spec.SecretKeySpec;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.oauth2.jose.jws.MacAlgorithm;
import org.springframework.security.oauth2.jwt.JwsHeader;
import org.springframework.security.oauth2.jwt.JwtClaimsSet;
import org.springframework.security.oauth2.jwt.JwtEncoderParameters;
import org.springframework.security.oauth2.jwt.NimbusJwtDecoder;
import org.springframework.security.oauth2.jwt.NimbusJwtEncoder;
import org.springframework.security.oauth2.jwt.NimbusReactiveJwtDecoder;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.web.server.WebFilter;
import reactor.core.publisher.Mono;

/** JWT authentication with a local key, and a filter that reads a form parameter on request. */
final class WebConfigurations {

  /** If a request has this header, a filter reads a parameter before the handler is selected. */
  static final String READ_PARAMETER_HEADER = "Read-Parameter";

  private static final SecretKey SIGNING_KEY = new SecretKeySpec(new byte[32], "HmacSHA256");

  private WebConfigurations() {}

  /** Returns a new token on each call, as a client that refreshes its token would send. */
  static String createJwt(String subject) {
    JwtClaimsSet claims =
        JwtClaimsSet.builder()
            .issuer("https://issuer.example")
            .subject(subject)
            .id(UUID.randomUUID().toString())
            .expiresAt(Instant.now().plus(Duration.ofHours(1)))
            .build();
    return new NimbusJwtEncoder(new ImmutableSecret<>(SIGNING_KEY))
        .encode(JwtEncoderParameters.from(JwsHeader.with(MacAlgorithm.HS256).build(), claims))
        .getTokenValue();
  }

  @Configuration(proxyBeanMethods = false)
  static class ServletJwtConfiguration {

    @Bean
    SecurityFilterChain securityFilterChain(HttpSecurity http) throws Exception {
      return http.csrf(csrf -> csrf.disable())
          .oauth2ResourceServer(server ->
              server.jwt(jwt -> jwt.decoder(NimbusJwtDecoder.withSecretKey(SIGNING_KEY).build())))
          .build();
    }

    @Bean
    Filter parameterReadingFilter() {
      return (request, response, chain) -> {
        if (((HttpServletRequest) request).getHeader(READ_PARAMETER_HEADER) != null) {
          request.getParameter("name");
        }
        chain.doFilter(request, response);
      };
    }
  }

  @Configuration(proxyBeanMethods = false)
  static class ReactiveJwtConfiguration {

    @Bean
    SecurityWebFilterChain securityFilterChain(ServerHttpSecurity http) {
      return http.csrf(csrf -> csrf.disable())
          .oauth2ResourceServer(server ->
              server.jwt(jwt ->
                  jwt.jwtDecoder(NimbusReactiveJwtDecoder.withSecretKey(SIGNING_KEY).build())))
          .build();
    }

    @Bean
    WebFilter parameterReadingFilter() {
      return (exchange, chain) ->
          exchange.getRequest().getHeaders().getFirst(READ_PARAMETER_HEADER) == null
              ? chain.filter(exchange)
              : exchange.getFormData().then(Mono.defer(() -> chain.filter(exchange)));
    }
  }
}
