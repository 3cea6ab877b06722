package dev.idempotency.spring;

import dev.idempotency.IdempotencyConfigurationException;
import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;

/**
 * Reports an {@link IdempotencyConfigurationException} at start-up as a description and an action.
 */
final class ConfigurationFailureAnalyzer
    extends AbstractFailureAnalyzer<IdempotencyConfigurationException> {

  @Override
  protected FailureAnalysis analyze(Throwable failure, IdempotencyConfigurationException cause) {
    return new FailureAnalysis(cause.problem(), cause.fix(), cause);
  }
}
