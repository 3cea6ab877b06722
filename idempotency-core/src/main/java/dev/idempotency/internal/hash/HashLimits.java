package dev.idempotency.internal.hash;

/**
 * Limits the work for one request. An object is hashed once per reference path, so shared
 * references can make the work exponential in the number of objects.
 */
final class HashLimits {

  static final int MAX_BYTES = 256 << 20;
  static final int DIGEST_BYTES = 32;
  private static final int MAX_CONTAINERS = 5_000_000;

  /**
   * Lower than {@link #MAX_CONTAINERS}, because nodes stay in memory until the hash is complete.
   */
  private static final int MAX_NODES = 500_000;

  private long byteCount;
  private int containerCount;
  private int nodeCount;

  void addBytes(int count) {
    byteCount += count;
    if (byteCount > MAX_BYTES) {
      throw createSizeException();
    }
  }

  void addContainer() {
    checkContainerCount(++containerCount);
  }

  static void checkContainerCount(long count) {
    if (count > MAX_CONTAINERS) {
      throw createLimitException(MAX_CONTAINERS + " objects and collections");
    }
  }

  void addNode() {
    if (++nodeCount > MAX_NODES) {
      throw new HashingException(
          "a request with a reference cycle exceeds "
              + MAX_NODES
              + " objects, collections, set elements and map entries",
          "Reduce the size of the request");
    }
  }

  static HashingException createDepthException(int maxDepth) {
    return new HashingException(
        "nesting depth exceeds " + maxDepth, "Increase idempotency.limits.max-depth");
  }

  static HashingException createSizeException() {
    return createLimitException((MAX_BYTES >> 20) + " MiB");
  }

  private static HashingException createLimitException(String limit) {
    return new HashingException(
        "the request exceeds " + limit + " (a shared object counts once per reference)",
        "Reduce the size of the request");
  }
}
