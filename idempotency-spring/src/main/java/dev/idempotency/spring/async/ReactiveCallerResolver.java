package dev.idempotency.spring.async;

import dev.idempotency.CallerResolver;
import reactor.core.publisher.Mono;

/**
 * Resolves the caller of a reactive call, whose identity is not bound to a thread. It is consulted
 * when the {@link CallerResolver} returns null. Spring Security needs no such bean.
 */
@FunctionalInterface
public interface ReactiveCallerResolver {

  /**
   * Returns a stable id of the caller, usually from the subscriber's context, or an empty {@code
   * Mono} for an anonymous call.
   */
  Mono<String> currentCaller();
}
