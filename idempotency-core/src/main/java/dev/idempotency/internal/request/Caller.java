package dev.idempotency.internal.request;

import org.jspecify.annotations.Nullable;

/**
 * The user or client that makes a call.
 *
 * @param name stable across retries and instances
 * @param namespace the space in which {@code name} is unique, such as a token's issuer; may be
 *     empty
 */
public record Caller(String name, String namespace, Source source) {

  /**
   * Where a caller was found. Every caller counts in the request hash. The source decides whether
   * it is also part of a record id, because the ids of version 1 records must not change.
   */
  public enum Source {
    /** A resolver bean, Spring Security or a {@code Principal} argument, as in version 1. */
    RESOLVER,
    /** Another login framework. Part of the id only if the operation has no {@code scope}. */
    LOGIN_FRAMEWORK,
    /** The HTTP request's principal or credentials. Never part of the id. */
    HTTP_REQUEST
  }

  /** Returns the caller for a name from a resolver, or null if {@code name} is null. */
  public static @Nullable Caller ofResolved(@Nullable String name) {
    return name == null ? null : new Caller(name, "", Source.RESOLVER);
  }
}
