package dev.idempotency.spring.internal.identity;

import org.springframework.core.PriorityOrdered;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;

/**
 * Writes the unfiltered request to the Reactor context, so that a guarded call in another filter is
 * not mistaken for a background job. {@link IdentityWebFilter} replaces it for the handler.
 */
public final class InitialIdentityWebFilter implements WebFilter, PriorityOrdered {

  @Override
  public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
    return IdentityWebFilter.filterWithRequest(new ReactiveRequestView(exchange, false), chain);
  }

  @Override
  public int getOrder() {
    return HIGHEST_PRECEDENCE;
  }
}
