package dev.idempotency;

import java.lang.reflect.Type;
import org.jspecify.annotations.Nullable;

/**
 * Stores results that the built-in codec cannot store. A decoded result must equal the original.
 */
public interface ResultCodec {

  /** Whether this codec stores the results of operations that declare the given result type. */
  boolean supports(Type type);

  /** Encodes a result of the declared type. */
  byte[] encode(@Nullable Object result, Type type);

  /** Decodes stored bytes into a new result of the declared type. */
  @Nullable Object decode(byte[] bytes, Type type);
}
