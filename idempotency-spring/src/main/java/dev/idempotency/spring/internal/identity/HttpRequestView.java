package dev.idempotency.spring.internal.identity;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.idempotency.internal.digest.Sha256;
import dev.idempotency.internal.request.Caller;
import java.security.Principal;
import java.util.HexFormat;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The parts of an HTTP request that identify its sender, on either web stack. */
interface HttpRequestView {

  List<String> getHeaders(String name);

  @Nullable String getCookie(String name);

  /** Returns a query parameter. Never reads the body. */
  @Nullable String getParameter(String name);

  /** Returns {@code principal} as a caller, or else a digest of the Authorization header. */
  default @Nullable Caller findCaller(@Nullable Principal principal) {
    if (principal != null
        && !(Libraries.SPRING_SECURITY && SpringSecurityCallerDetector.isAnonymous(principal))) {
      return Principals.toCaller(principal, Caller.Source.HTTP_REQUEST);
    }
    String credentials = String.join("\n", getHeaders("Authorization"));
    if (credentials.isBlank()) {
      return null;
    }
    String digest = HexFormat.of().formatHex(Sha256.start().digest(credentials.getBytes(UTF_8)));
    return new Caller(digest, "header:authorization", Caller.Source.HTTP_REQUEST);
  }
}
