package dev.idempotency.spring.internal.web;

import dev.idempotency.internal.request.CallIdentity;
import dev.idempotency.internal.request.RequestContent;
import dev.idempotency.internal.request.RequestFactory;
import java.lang.reflect.Type;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The content of an HTTP request: its method, path, query, body and bound headers.
 *
 * @param arguments if not null, the handler's arguments, which replace the query and the body
 */
public record HttpRequestContent(
    RequestFactory factory, HttpExchangeAdapter exchange, @Nullable RequestContent arguments)
    implements RequestContent {

  private static final Type[] TYPES = {List.class};

  @Override
  public byte[] computeHash(CallIdentity identity) {
    Object payload =
        arguments != null
            ? arguments.computeHash(CallIdentity.NONE)
            : List.of(parseQuery(), exchange.getBodyContent().current().get());
    Object headers =
        BoundHeaders.readValues(exchange, identity.caller() == null && !factory.isShared());
    return createContent(List.of(exchange.getMethod(), exchange.getPath(), payload, headers))
        .computeHash(identity);
  }

  /** A body has no primitive fields, so only bound arguments can differ from version 1. */
  @Override
  public byte[] computeKeyHash(@Nullable String caller) {
    return arguments == null
        ? computeVersion1Hashes(caller).getFirst()
        : createContent(
                List.of(exchange.getMethod(), exchange.getPath(), arguments.computeKeyHash(caller)))
            .computeKeyHash(caller);
  }

  @Override
  public List<byte[]> computeVersion1Hashes(@Nullable String caller) {
    List<List<Object>> candidates =
        arguments != null
            ? arguments.computeVersion1Hashes(caller).stream()
                .map(hash -> List.<Object>of(exchange.getMethod(), exchange.getPath(), hash))
                .toList()
            : exchange.getBodyContent().version1().get().stream()
                .map(body -> List.of(exchange.getMethod(), exchange.getPath(), parseQuery(), body))
                .toList();
    return candidates.stream()
        .map(candidate -> createContent(candidate).computeVersion1Hashes(caller).getFirst())
        .toList();
  }

  private Object parseQuery() {
    String query = exchange.getQuery();
    return query == null ? Map.of() : BodyCanonicalizer.canonicalizeFields(query);
  }

  private RequestContent createContent(List<Object> values) {
    return factory.createContent(TYPES, new Object[] {values});
  }
}
