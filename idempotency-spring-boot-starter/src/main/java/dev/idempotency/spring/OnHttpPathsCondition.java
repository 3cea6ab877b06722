package dev.idempotency.spring;

import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.core.type.AnnotatedTypeMetadata;

/**
 * Matches if {@code idempotency.http.paths} contains a pattern, as a list or a comma-separated
 * string.
 */
final class OnHttpPathsCondition implements Condition {

  @Override
  public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
    return Binder.get(context.getEnvironment())
            .bind("idempotency.http.paths", String[].class)
            .orElseGet(() -> new String[0])
            .length
        > 0;
  }
}
