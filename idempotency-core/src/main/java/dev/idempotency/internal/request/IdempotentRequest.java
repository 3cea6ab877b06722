package dev.idempotency.internal.request;

import dev.idempotency.UnhashableRequestException;
import dev.idempotency.spi.RecordId;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One call, as the engine sees it.
 *
 * @param version1Hashes the hashes that a version 1 record of this request may have
 * @param unless whether a result is not final, by a rule that may depend on the arguments
 * @param generatedIds the id fields that a replay sets, or null if there are none
 * @param rejectable whether {@code onDuplicate = REJECT} applies to this call
 * @param version1Id the id that version 1 of {@code #requestHash} gives, or null if it equals
 *     {@code id}
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record IdempotentRequest(
    RecordId id,
    byte[] hash,
    Supplier<List<byte[]>> version1Hashes,
    Predicate<@Nullable Object> unless,
    @Nullable GeneratedIds generatedIds,
    boolean rejectable,
    @Nullable RecordId version1Id) {

  public IdempotentRequest(
      RecordId id,
      byte[] hash,
      Supplier<List<byte[]>> version1Hashes,
      Predicate<@Nullable Object> unless) {
    this(id, hash, version1Hashes, unless, null, true, null);
  }

  /** Returns this request with the id fields of its arguments. */
  public IdempotentRequest withGeneratedIds(GeneratedIds ids) {
    return new IdempotentRequest(id, hash, version1Hashes, unless, ids, rejectable, version1Id);
  }

  /** Returns this request with another rule for results that are not final. */
  public IdempotentRequest withUnless(Predicate<@Nullable Object> newUnless) {
    return new IdempotentRequest(
        id, hash, version1Hashes, newUnless, generatedIds, rejectable, version1Id);
  }

  /** Returns this request with the hash that its record has. */
  public IdempotentRequest withHash(byte[] storedHash) {
    return new IdempotentRequest(
        id, storedHash, version1Hashes, unless, generatedIds, rejectable, version1Id);
  }

  /** Returns this request as one that waits for a running call and replays, in any operation. */
  public IdempotentRequest withoutRejection() {
    return new IdempotentRequest(id, hash, version1Hashes, unless, generatedIds, false, version1Id);
  }

  /** Returns this request with other ids, which may be equal. */
  public IdempotentRequest withIds(RecordId newId, RecordId newVersion1Id) {
    return new IdempotentRequest(
        newId,
        hash,
        version1Hashes,
        unless,
        generatedIds,
        rejectable,
        newVersion1Id.equals(newId) ? null : newVersion1Id);
  }

  /** Whether a record with {@code storedHash} belongs to this request. */
  public boolean matches(byte[] storedHash) {
    if (Arrays.equals(hash, storedHash)) {
      return true;
    }
    try {
      return version1Hashes.get().stream().anyMatch(other -> Arrays.equals(other, storedHash));
    } catch (UnhashableRequestException _) {
      return false; // Version 1 rejected such a request, so the record is that of another.
    }
  }
}
