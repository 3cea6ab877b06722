package dev.idempotency;

import org.jspecify.annotations.Nullable;

/**
 * Supplies the default {@code scope} of every operation, so that each tenant has its own keys. An
 * operation's own {@code scope} takes precedence.
 */
@FunctionalInterface
public interface TenantResolver {

  /** Returns a stable id of the current thread's tenant, or null if there is none. */
  @Nullable String resolveTenant();
}
