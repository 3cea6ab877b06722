package dev.idempotency.spring.internal.identity;

import dev.idempotency.internal.request.Caller;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Reads the caller from a login framework whose sessions may be in a remote store. */
@FunctionalInterface
interface LoginDetector {

  /**
   * Captures the login state of this thread or of {@code request}, without blocking.
   *
   * @return a lookup that may block and may run on any thread, or null if there is no login state
   */
  @Nullable Supplier<@Nullable Caller> captureLogin(@Nullable HttpRequestView request);
}
