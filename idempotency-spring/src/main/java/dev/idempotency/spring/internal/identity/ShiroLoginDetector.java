package dev.idempotency.spring.internal.identity;

import dev.idempotency.internal.request.Caller;
import java.security.Principal;
import java.util.UUID;
import java.util.function.Supplier;
import org.apache.shiro.SecurityUtils;
import org.apache.shiro.subject.PrincipalCollection;
import org.apache.shiro.subject.Subject;
import org.apache.shiro.util.ScopedValues;
import org.apache.shiro.util.ThreadContext;
import org.jspecify.annotations.Nullable;

/** Reads the caller from Shiro. The realm of the primary principal is the namespace. */
final class ShiroLoginDetector implements LoginDetector {

  /** Shiro 3 can bind the subject to a scoped value instead of its ThreadContext. */
  private static final boolean SCOPED_VALUES_PRESENT =
      Libraries.isPresent("org.apache.shiro.util.ScopedValues");

  @Override
  public @Nullable Supplier<@Nullable Caller> captureLogin(@Nullable HttpRequestView request) {
    // With no subject bound, SecurityUtils would throw, or bind a new one to a pooled thread.
    Subject subject =
        SCOPED_VALUES_PRESENT
                && ScopedValues.INSTANCE.isSupported()
                && ScopedValues.INSTANCE.isBound()
            ? SecurityUtils.getSubject()
            : ThreadContext.getSubject();
    return subject == null ? null : () -> toCaller(subject.getPrincipals());
  }

  private static @Nullable Caller toCaller(@Nullable PrincipalCollection principals) {
    if (principals == null || principals.isEmpty()) {
      return null;
    }
    Object principal = principals.getPrimaryPrincipal();
    String name =
        switch (principal) {
          case Principal named -> named.getName();
          case CharSequence _, Number _, UUID _ -> principal.toString();
          default -> null;
        };
    String realm = principals.getRealmNames().stream().findFirst().orElse("");
    return new Caller(
        Principals.requireStableName(name, principal),
        "shiro:" + realm,
        Caller.Source.LOGIN_FRAMEWORK);
  }
}
