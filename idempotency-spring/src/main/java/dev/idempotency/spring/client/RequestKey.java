package dev.idempotency.spring.client;

import dev.idempotency.IdempotencyContext;
import java.net.URI;
import java.util.UUID;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpMethod;

/**
 * The key of one outgoing request.
 *
 * @param onNonFinalResponse to be run if the request ends without a final response
 */
record RequestKey(String value, Runnable onNonFinalResponse) {

  RequestKey(String value) {
    this(value, () -> {});
  }

  static boolean isRequiredFor(HttpMethod method) {
    return method.equals(HttpMethod.POST) || method.equals(HttpMethod.PATCH);
  }

  /**
   * Returns {@code callerKey} if it is set, a derived key in a step, and otherwise a random one.
   *
   * @param call the guarded call or the step that sends the request
   */
  static RequestKey resolve(
      @Nullable String callerKey,
      @Nullable IdempotencyContext call,
      HttpMethod method,
      URI uri,
      Supplier<RequestIdentity> identity) {
    if (callerKey != null) {
      if (callerKey.isBlank()) {
        throw new IllegalArgumentException(
            "The idempotency key of %s %s is blank. Set a unique value, or omit the header."
                .formatted(method, uri.getRawPath()));
      }
      return new RequestKey(callerKey);
    }
    StepKeySequence sequence = call == null ? null : StepKeySequence.find(call).orElse(null);
    return call != null && sequence != null
        ? sequence.nextKey(call, method, identity.get())
        : new RequestKey(UUID.randomUUID().toString());
  }
}
