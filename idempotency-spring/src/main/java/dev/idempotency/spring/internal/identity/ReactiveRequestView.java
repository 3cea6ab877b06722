package dev.idempotency.spring.internal.identity;

import dev.idempotency.internal.request.Caller;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpCookie;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** The WebFlux request in a subscriber's context. */
final class ReactiveRequestView implements HttpRequestView {

  private final ServerWebExchange exchange;
  private final boolean filtered;

  /** A copy, since work may outlive the request, and a servlet container reuses its headers. */
  private final List<Map.Entry<String, List<String>>> headers = new ArrayList<>();

  ReactiveRequestView(ServerWebExchange exchange, boolean filtered) {
    this.exchange = exchange;
    this.filtered = filtered;
    // HttpHeaders.get and entrySet have different descriptors in Spring 6 and 7.
    exchange
        .getRequest()
        .getHeaders()
        .forEach((name, values) -> headers.add(Map.entry(name, new ArrayList<>(values))));
  }

  ServerWebExchange exchange() {
    return exchange;
  }

  /** Whether the exchange has passed all filters, any of which may set its principal. */
  boolean isFiltered() {
    return filtered;
  }

  Mono<Caller> findCaller() {
    return exchange
        .getPrincipal()
        .singleOptional()
        .mapNotNull(principal -> findCaller(principal.orElse(null)));
  }

  @Override
  public List<String> getHeaders(String name) {
    List<String> lines = new ArrayList<>();
    for (Map.Entry<String, List<String>> header : headers) {
      if (header.getKey().equalsIgnoreCase(name)) {
        lines.addAll(header.getValue());
      }
    }
    return lines;
  }

  @Override
  public @Nullable String getCookie(String name) {
    HttpCookie cookie = exchange.getRequest().getCookies().getFirst(name);
    return cookie == null ? null : cookie.getValue();
  }

  @Override
  public @Nullable String getParameter(String name) {
    return exchange.getRequest().getQueryParams().getFirst(name);
  }
}
