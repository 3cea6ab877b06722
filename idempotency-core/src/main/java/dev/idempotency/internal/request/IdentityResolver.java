package dev.idempotency.internal.request;

/** Determines the identity of the current thread's call. */
@FunctionalInterface
public interface IdentityResolver {

  /**
   * Returns the identity.
   *
   * @param shared whether callers share outcomes, so that the caller need not be resolved
   */
  CallIdentity resolveIdentity(boolean shared);

  /** Throws if {@code operation}, with no scope and not shared, could cross a tenant boundary. */
  default void verifyUnscopedOperation(String operation) {}
}
