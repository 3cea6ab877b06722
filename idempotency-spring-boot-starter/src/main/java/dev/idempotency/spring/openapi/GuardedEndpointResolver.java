package dev.idempotency.spring.openapi;

import dev.idempotency.Idempotent;
import dev.idempotency.Mode;
import dev.idempotency.OnDuplicate;
import dev.idempotency.OnUncertain;
import dev.idempotency.Operator;
import dev.idempotency.Operator.OperationView;
import dev.idempotency.RejectDuplicateSubmit;
import dev.idempotency.spring.internal.aop.IdempotentMethodMetadata;
import dev.idempotency.spring.internal.web.HandlerMetadata;
import dev.idempotency.spring.internal.web.HttpSettings;
import dev.idempotency.spring.internal.web.PathOperation;
import dev.idempotency.spring.openapi.GuardedEndpoint.KeyHeader;
import java.lang.reflect.Method;
import java.util.EnumSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.http.server.PathContainer;

/**
 * Determines how an endpoint is guarded: by its handler's annotation, by its path, or not at all.
 */
final class GuardedEndpointResolver {

  private static final Set<String> METHODS_WITH_BODY = Set.of("POST", "PUT", "PATCH");

  private final HttpSettings http;
  private final @Nullable PathOperation pathOperation;
  private final Operator operator;
  private final String servletPath;

  GuardedEndpointResolver(
      HttpSettings http,
      @Nullable PathOperation pathOperation,
      Operator operator,
      String servletPath) {
    this.http = http;
    this.pathOperation = pathOperation;
    this.operator = operator;
    this.servletPath = servletPath;
  }

  /** Returns the effective settings of each operation, by name. */
  Map<String, OperationView> getOperations() {
    return operator.operations().stream()
        .collect(Collectors.toMap(OperationView::name, Function.identity()));
  }

  /** Resolves an endpoint. A variable in {@code path} matches only a wildcard or a variable. */
  GuardedEndpoint resolveEndpoint(
      String method, String path, HandlerMetadata handler, Map<String, OperationView> operations) {
    Method handlerMethod = handler.method();
    if (handlerMethod != null
        && AnnotatedElementUtils.hasAnnotation(handlerMethod, RejectDuplicateSubmit.class)) {
      return new GuardedEndpoint(KeyHeader.UNUSED, false, Set.of(GuardProblem.DUPLICATE_REQUEST));
    }
    for (IdempotentMethodMetadata metadata : IdempotentMethodMetadata.findAll(handler.type())) {
      if (metadata.method().equals(handlerMethod) && !metadata.batch()) {
        Idempotent annotation = metadata.annotation();
        return createEndpoint(
            method,
            annotation.key().isBlank() ? KeyHeader.of(annotation.required()) : KeyHeader.UNUSED,
            operations.get(metadata.getOperationName()),
            annotation.mode() != Mode.TRANSACTIONAL,
            true);
      }
    }
    if (pathOperation == null
        || !pathOperation.matchesRequest(
            method, _ -> true, () -> PathContainer.parsePath(servletPath + path))) {
      return GuardedEndpoint.UNGUARDED;
    }
    return createEndpoint(
        method,
        KeyHeader.of(http.required() && !handler.streams()),
        operations.get(PathOperation.OPERATION),
        true,
        !handler.securesResult());
  }

  private static GuardedEndpoint createEndpoint(
      String method,
      KeyHeader keyHeader,
      @Nullable OperationView operation,
      boolean mayBeLeased,
      boolean storesResponse) {
    if (operation == null) {
      return GuardedEndpoint.UNGUARDED;
    }
    Set<GuardProblem> problems =
        EnumSet.of(
            GuardProblem.INVALID_KEY,
            GuardProblem.REQUEST_IN_PROGRESS,
            GuardProblem.RESULT_UNAVAILABLE,
            GuardProblem.REQUEST_MISMATCH);
    boolean rejects = operation.onDuplicate() == OnDuplicate.REJECT;
    if (rejects) {
      problems.add(GuardProblem.DUPLICATE_REQUEST);
    }
    if (mayBeLeased) {
      problems.add(GuardProblem.LEASE_LOST);
    }
    if (operation.onUncertain() == OnUncertain.HOLD) {
      problems.add(GuardProblem.OUTCOME_UNKNOWN);
    }
    boolean hasBody = METHODS_WITH_BODY.contains(method);
    if (hasBody) {
      problems.add(GuardProblem.REQUEST_TOO_LARGE);
    }
    // A body that exceeds idempotency.http.max-buffered-size also gets this status.
    if (hasBody || !operation.proceedOnStoreFailure()) {
      problems.add(GuardProblem.STORE_UNAVAILABLE);
    }
    return new GuardedEndpoint(keyHeader, storesResponse && !rejects, problems);
  }
}
