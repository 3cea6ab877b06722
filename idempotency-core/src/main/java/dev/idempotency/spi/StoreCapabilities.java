package dev.idempotency.spi;

/**
 * Tells the engine how to call a store.
 *
 * @param maxBatchSize how many concurrent calls the engine may merge into one request. With 1, each
 *     call sends its own request from its own thread. The items of an {@code @IdempotentBatch}
 *     arrive as lists regardless.
 * @param maxConcurrency how many claim and completion requests may be in progress at once
 * @param maxOutcomeBytes the size of the largest outcome that the store can hold
 */
public record StoreCapabilities(int maxBatchSize, int maxConcurrency, int maxOutcomeBytes) {

  /** The value of a component that has no limit. */
  public static final int UNLIMITED = Integer.MAX_VALUE;

  /** For a store that handles a list of items in about the time of one item. */
  public static final StoreCapabilities BATCHED = new StoreCapabilities(256, 6, UNLIMITED);

  /** For a store that gains nothing from merged requests. */
  public static final StoreCapabilities UNBATCHED = new StoreCapabilities(1, UNLIMITED, UNLIMITED);

  /** Rejects a component that is less than 1. */
  public StoreCapabilities {
    if (maxBatchSize < 1 || maxConcurrency < 1 || maxOutcomeBytes < 1) {
      throw new IllegalArgumentException(
          "maxBatchSize=%d, maxConcurrency=%d and maxOutcomeBytes=%d must each be at least 1"
              .formatted(maxBatchSize, maxConcurrency, maxOutcomeBytes));
    }
  }
}
