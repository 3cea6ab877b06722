package dev.idempotency.spring.internal.identity;

import java.lang.reflect.Method;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.springframework.security.core.Authentication;
import org.springframework.security.oauth2.core.ClaimAccessor;
import org.springframework.security.oauth2.core.OAuth2AuthenticatedPrincipal;
import org.springframework.util.ReflectionUtils;

/** Determines the authority within which an OAuth 2.0 subject is unique. */
final class OAuth2Issuers {

  private static final String ISSUER_CLAIM = "iss";

  /** Declared by OAuth2AuthenticationToken, whose module is not a dependency. */
  private static final ClassValue<Optional<Method>> REGISTRATION_ID_GETTERS =
      new ClassValue<>() {
        @Override
        protected Optional<Method> computeValue(Class<?> type) {
          Optional<Method> getter =
              Optional.ofNullable(
                  ReflectionUtils.findMethod(type, "getAuthorizedClientRegistrationId"));
          getter.ifPresent(ReflectionUtils::makeAccessible);
          return getter;
        }
      };

  private OAuth2Issuers() {}

  /** Returns the issuer, or else a login's client registration id, or else the empty string. */
  static String getIssuer(Authentication authentication) {
    Object principal = authentication.getPrincipal();
    if (principal instanceof ClaimAccessor token && token.hasClaim(ISSUER_CLAIM)) {
      return getIssuerClaim(token.getClaims());
    }
    // The attributes of a plain OAuth 2.0 login are not verified, so their "iss" does not count.
    Optional<Method> getter = REGISTRATION_ID_GETTERS.get(authentication.getClass());
    if (getter.isPresent()) {
      return "registration:" + ReflectionUtils.invokeMethod(getter.get(), authentication);
    }
    if (principal instanceof OAuth2AuthenticatedPrincipal introspected) {
      return getIssuerClaim(introspected.getAttributes());
    }
    // A converter may replace the principal and keep the JWT as the credentials.
    return authentication.getCredentials() instanceof ClaimAccessor token
        ? getIssuerClaim(token.getClaims())
        : "";
  }

  private static String getIssuerClaim(Map<String, Object> claims) {
    return Objects.toString(claims.get(ISSUER_CLAIM), "");
  }
}
