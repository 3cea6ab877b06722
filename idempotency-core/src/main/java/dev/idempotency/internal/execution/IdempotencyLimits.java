package dev.idempotency.internal.execution;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.internal.request.KeyConverter;

/**
 * The limits on one call.
 *
 * @param maxKeyLength characters in a key or a scope, 255 at most
 * @param maxResultBytes the size of a stored outcome
 * @param maxDepth the nesting depth of arguments
 * @param maxWaiters duplicates of one running key that may wait in this JVM
 */
public record IdempotencyLimits(
    int maxKeyLength, int maxResultBytes, int maxDepth, int maxWaiters) {

  /** The default limits. */
  public static final IdempotencyLimits DEFAULT =
      new IdempotencyLimits(KeyConverter.MAX_LENGTH, 4 << 20, 200, 64);

  /** Rejects a limit that no call could meet, or that a store could not support. */
  public IdempotencyLimits {
    checkRange("max-key-length", maxKeyLength, 1, KeyConverter.MAX_LENGTH);
    checkRange("max-result-size", maxResultBytes, 1, Integer.MAX_VALUE);
    checkRange("max-depth", maxDepth, 1, Integer.MAX_VALUE);
    checkRange("max-waiters", maxWaiters, 0, Integer.MAX_VALUE);
  }

  private static void checkRange(String property, int value, int min, int max) {
    if (value < min || value > max) {
      throw new IdempotencyConfigurationException(
          "idempotency.limits.%s is %d.".formatted(property, value),
          "Set it between %d and %d.".formatted(min, max));
    }
  }
}
