package dev.idempotency.spi;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.idempotency.internal.digest.Sha256;
import java.util.Arrays;

/**
 * The identifier of a record. The parts match exactly, and contain no NUL and no lone surrogate.
 *
 * @param scope the space that the key is unique in; empty for none
 */
public record RecordId(String operation, String scope, String key) {

  /** Returns 16 bytes that differ for different ids, for stores that need a fixed width. */
  public byte[] digest() {
    return digest("");
  }

  /** Returns 16 bytes that differ for different ids and for different purposes. */
  public byte[] digest(String purpose) {
    String parts = operation + '\0' + scope + '\0' + key + '\0' + purpose;
    return Arrays.copyOf(Sha256.start().digest(parts.getBytes(UTF_8)), 16);
  }

  /** Names the record in messages and logs, where a key must not be able to start a line. */
  @Override
  public String toString() {
    return "key '" + key.replaceAll("[\\p{Cc}\\p{Zl}\\p{Zp}]", "?") + "' of " + operation;
  }
}
