package dev.idempotency.spi;

import org.jspecify.annotations.Nullable;

/** A store or its server is configured so that it cannot provide the guarantee. */
public final class StoreConfigurationException extends RuntimeException {
  private final String problem;
  private final String fix;

  public StoreConfigurationException(String problem, String fix, @Nullable Throwable cause) {
    super(problem + " " + fix, cause);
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
