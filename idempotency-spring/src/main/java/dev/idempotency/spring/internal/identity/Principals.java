package dev.idempotency.spring.internal.identity;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.internal.request.Caller;
import java.security.Principal;
import org.jspecify.annotations.Nullable;
import org.springframework.security.core.Authentication;

/** Converts principals to callers. */
public final class Principals {

  private Principals() {}

  /**
   * Returns the caller for {@code principal}, with its token's issuer as the namespace.
   *
   * @throws IdempotencyConfigurationException if it has no stable name
   */
  public static Caller toCaller(Principal principal, Caller.Source source) {
    return Libraries.SPRING_SECURITY && principal instanceof Authentication authentication
        ? SpringSecurityCallerDetector.toCaller(authentication, source)
        : new Caller(requireStableName(principal.getName(), principal), "", source);
  }

  /** Rejects a missing name, and one from {@code Object.toString()}, which differs on a retry. */
  static String requireStableName(@Nullable String name, Object principal) {
    if (name == null || name.isEmpty() || isDefaultToString(name, principal)) {
      throw new IdempotencyConfigurationException(
          "The caller's principal, a %s, has no name that is the same on a retry."
              .formatted(principal.getClass().getName()),
          "Let it implement java.security.Principal with a non-empty name, or define a CallerResolver bean.");
    }
    return name;
  }

  private static boolean isDefaultToString(String name, Object principal) {
    String className = principal.getClass().getName();
    return name.startsWith(className)
        && name.equals(className + "@" + Integer.toHexString(principal.hashCode()));
  }
}
