package dev.idempotency.spring.internal.identity;

import dev.idempotency.internal.request.CallIdentity;
import java.util.UUID;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads one value that separates tenants from the current thread.
 *
 * @param name the key in {@link CallIdentity#boundaries()}; part of the stored hash format
 */
record BoundaryDetector(String name, Supplier<@Nullable Object> reader) {

  private static final Logger log = LoggerFactory.getLogger(BoundaryDetector.class);

  /** Returns null if the thread has no value. Applications' readers commonly throw in that case. */
  @Nullable Object detectValue() {
    try {
      Object value = reader.get();
      return switch (value) {
        case Enum<?> constant -> constant.name();
        case CharSequence _, Number _, UUID _ -> value.toString();
        case null, default -> value;
      };
    } catch (RuntimeException e) {
      log.debug("The boundary {} has no value on this thread", name, e);
      return null;
    }
  }
}
