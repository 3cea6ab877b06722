package dev.idempotency.spring.internal.identity;

import dev.idempotency.internal.request.Caller;
import java.security.Principal;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.security.authentication.AuthenticationTrustResolver;
import org.springframework.security.authentication.AuthenticationTrustResolverImpl;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.security.core.context.SecurityContextHolderStrategy;
import org.springframework.util.StringUtils;

/** Reads the caller from Spring Security. An anonymous user is no caller: all have one name. */
final class SpringSecurityCallerDetector {

  private static final AuthenticationTrustResolver TRUST_RESOLVER =
      new AuthenticationTrustResolverImpl();

  private final @Nullable SecurityContextHolderStrategy strategy;

  SpringSecurityCallerDetector(BeanFactory beanFactory) {
    this.strategy = beanFactory.getBeanProvider(SecurityContextHolderStrategy.class).getIfUnique();
  }

  /** Returns the caller, or null if the thread has no authenticated one. */
  @Nullable Caller detectCaller() {
    return findCaller(
        (strategy == null ? SecurityContextHolder.getContext() : strategy.getContext())
            .getAuthentication());
  }

  static @Nullable Caller findCaller(@Nullable Authentication authentication) {
    return authentication == null || isAnonymous(authentication)
        ? null
        : toCaller(authentication, Caller.Source.RESOLVER);
  }

  static boolean isAnonymous(Principal principal) {
    return principal instanceof Authentication authentication
        && (TRUST_RESOLVER.isAnonymous(authentication)
            || (!authentication.isAuthenticated()
                && !StringUtils.hasLength(authentication.getName())));
  }

  static Caller toCaller(Authentication authentication, Caller.Source source) {
    Object principal = Objects.requireNonNullElse(authentication.getPrincipal(), authentication);
    return new Caller(
        Principals.requireStableName(authentication.getName(), principal),
        Libraries.OAUTH2 ? OAuth2Issuers.getIssuer(authentication) : "",
        source);
  }
}
