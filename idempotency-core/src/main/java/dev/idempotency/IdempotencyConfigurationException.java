package dev.idempotency;

import org.jspecify.annotations.Nullable;

/** An operation or a store is configured so that it cannot provide its guarantee. */
public final class IdempotencyConfigurationException extends IdempotencyException {

  private final String problem;
  private final String fix;

  public IdempotencyConfigurationException(String problem, String fix) {
    this(problem, fix, null);
  }

  public IdempotencyConfigurationException(String problem, String fix, @Nullable Throwable cause) {
    super("invalid-configuration", problem + " " + fix, cause);
    this.problem = problem;
    this.fix = fix;
  }

  /** Returns what is wrong. */
  public String problem() {
    return problem;
  }

  /** Returns what to change. */
  public String fix() {
    return fix;
  }
}
