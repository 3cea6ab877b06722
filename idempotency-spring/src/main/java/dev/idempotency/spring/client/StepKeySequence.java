package dev.idempotency.spring.client;

import dev.idempotency.IdempotencyContext;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.WeakHashMap;
import org.springframework.http.HttpMethod;

/**
 * Derives the keys of the requests in one execution of a step, across all clients.
 *
 * <p>A key depends on the step, the method, the path, and the number of earlier requests with that
 * method and path. It does not depend on the host, the query or the body: a load balancer or a
 * timestamp changes those between executions, and a changed key would repeat the effect.
 */
final class StepKeySequence {

  /** The values must not refer to their keys, or no entry would be removed. */
  private static final Map<IdempotencyContext, StepKeySequence> BY_EXECUTION =
      Collections.synchronizedMap(new WeakHashMap<>());

  /** A request that got no final response. */
  private record UnansweredRequest(String key, RequestIdentity identity) {}

  private final String step;
  private final Map<String, Integer> requestCounts = new HashMap<>();
  private final Map<String, Set<UnansweredRequest>> unansweredByRoute = new HashMap<>();
  private final Set<RequestIdentity> subscribedRequests = new HashSet<>();

  private StepKeySequence(String step) {
    this.step = step;
  }

  /** Returns empty if {@code context} is not that of a step. */
  static Optional<StepKeySequence> find(IdempotencyContext context) {
    return context
        .step()
        .map(step -> BY_EXECUTION.computeIfAbsent(context, _ -> new StepKeySequence(step)));
  }

  /**
   * Returns a new key, unless the step repeats a request that got no final response. That request
   * may have taken effect, so it keeps its key. Another request to its path could be the same one
   * with a new timestamp, and is refused.
   */
  synchronized RequestKey nextKey(
      IdempotencyContext context, HttpMethod method, RequestIdentity identity) {
    String route = method + " " + identity.uri().getRawPath();
    Set<UnansweredRequest> unanswered =
        unansweredByRoute.computeIfAbsent(route, _ -> new LinkedHashSet<>());
    UnansweredRequest request =
        unanswered.stream()
            .filter(candidate -> candidate.identity().equals(identity))
            .findFirst()
            .orElseGet(() ->
                new UnansweredRequest(
                    deriveNewKey(context, route, identity, unanswered), identity));
    unanswered.remove(request);
    return new RequestKey(request.key(), () -> markUnanswered(unanswered, request));
  }

  private String deriveNewKey(
      IdempotencyContext context,
      String route,
      RequestIdentity identity,
      Set<UnansweredRequest> unanswered) {
    if (!unanswered.isEmpty()) {
      throw createRepetitionException(route, "after such a request got no final response");
    }
    // This may be a retry after a failure to decode the response, or an intended repeat.
    if (identity.publisher() && !subscribedRequests.add(identity)) {
      throw createRepetitionException(route, "by subscribing to the same request again");
    }
    return context.deriveKey(
        route + " " + requestCounts.merge(route, 1, Integer::sum) + " " + step);
  }

  private IllegalStateException createRepetitionException(String route, String condition) {
    return new IllegalStateException(
        ("Step '%s' sends %s %s, so a new key could repeat its effect."
                + " Let the step fail, or set each request's key with deriveKey.")
            .formatted(step, route, condition));
  }

  private synchronized void markUnanswered(
      Set<UnansweredRequest> unanswered, UnansweredRequest request) {
    unanswered.add(request);
  }
}
