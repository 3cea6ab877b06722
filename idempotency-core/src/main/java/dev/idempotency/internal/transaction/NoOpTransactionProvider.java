package dev.idempotency.internal.transaction;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.internal.Invocable;
import org.jspecify.annotations.Nullable;

/** For applications that have no transaction manager. */
public final class NoOpTransactionProvider implements TransactionProvider {

  @Override
  public @Nullable TransactionHandle getCurrentTransaction() {
    return null;
  }

  @Override
  public boolean isDeclared() {
    return false;
  }

  @Override
  public boolean isJoinedTransactionCompleted() {
    return false;
  }

  @Override
  public boolean rollsBackOn(Throwable failure) {
    return true;
  }

  @Override
  public @Nullable Object executeInNewTransaction(Invocable work) {
    throw new IdempotencyConfigurationException(
        "The operation has mode=TRANSACTIONAL, but this engine has no transaction manager.",
        "Use the Spring Boot starter, or mode=LEASED.");
  }
}
