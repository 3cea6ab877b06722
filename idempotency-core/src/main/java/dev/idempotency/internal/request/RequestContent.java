package dev.idempotency.internal.request;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** The values that make two calls with one key the same request. */
public interface RequestContent {

  /** Returns the current request hash. */
  byte[] computeHash(CallIdentity identity);

  /** Returns the value of {@code #requestHash}. */
  byte[] computeKeyHash(@Nullable String caller);

  /**
   * Returns the hashes that a version 1 record of this request may have. The first is also the
   * version 1 value of {@code #requestHash}.
   */
  List<byte[]> computeVersion1Hashes(@Nullable String caller);
}
