package dev.idempotency.spi;

import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * Stores records, and lets one claim at a time own a key.
 *
 * <p>A method that takes a list gets items with distinct ids, in any number, and returns one result
 * per item at the same index. Each item is atomic; the list need not be. Leases and expiry use the
 * store's clock, and an expired record counts as absent. Sending an item twice has the same result
 * as sending it once.
 *
 * <p>Methods are called from any thread, and return or throw within the store timeout. A {@link
 * PermanentStoreException} reports an error that no retry can resolve. Any other unchecked
 * exception reports a transient failure. After either, each item may or may not have been applied.
 *
 * <p>To test a store, extend {@code StoreContract} from {@code idempotency-test}.
 */
public interface IdempotencyStore {

  /**
   * Claims keys. If there is no record, the claim wins as attempt 1. If the record {@linkplain
   * StoredRecord#yieldsTo yields}, the claim wins as the next attempt, and the record keeps only
   * its creation time and trace id. A claim that finds its own token with a live lease has won. One
   * that finds its own token on a completed record, even a released one, changes nothing and gets
   * that record. The claims of one list may share a token.
   */
  List<ClaimResult> claim(List<Claim> claims);

  /**
   * Writes the status, outcome and expiry of each record that has the completion's owner token, and
   * ends its lease. This succeeds after the lease has expired, unless another claim has taken over.
   */
  List<Ack> complete(List<Completion> completions);

  /**
   * Restarts the lease and the expiry of each record that has the claim's owner token and is not
   * completed. For a completed record, changes nothing and returns {@code LOST}.
   */
  List<Ack> renew(List<Claim> claims);

  /**
   * Reads committed records without changing or locking them.
   *
   * @throws PermanentStoreException if one of the records is corrupt
   */
  List<Optional<StoredRecord>> find(List<RecordId> ids);

  /**
   * Returns the ids of an operation's records, in any order. Only operators and tests call this, so
   * it may exceed the store timeout as long as the store responds.
   *
   * @param heldOnly whether to list only records that are {@code HELD} with no expiry and no live
   *     lease. A store may also list those with a live lease.
   */
  List<RecordId> list(String operation, boolean heldOnly, int limit);

  /**
   * Deletes a record regardless of its state. The default expires it through {@link #complete}; a
   * store whose records can be corrupt must override this.
   */
  default void delete(RecordId id) {
    Ack result;
    do {
      result =
          find(List.of(id))
              .getFirst()
              .map(record ->
                  new Completion(
                      id, record.owner(), RecordStatus.RELEASED, new byte[0], Duration.ofMillis(1)))
              .map(expiry -> complete(List.of(expiry)).getFirst())
              .orElse(Ack.DONE);
    } while (result == Ack.LOST); // Another claim took over after the read.
    if (result != Ack.DONE) {
      throw new IllegalStateException(
          "The deletion of " + id + " is not confirmed: complete returned " + result + ". Retry.");
    }
  }

  /** Returns how the engine may call this store. The result must not change. */
  default StoreCapabilities getCapabilities() {
    return StoreCapabilities.BATCHED;
  }

  /** Returns this store if it can write records in the application's transaction. */
  default Optional<TransactionalStore> asTransactional() {
    return Optional.empty();
  }

  /**
   * Checks that a claim survives a crash of the server. Called when an operation with {@code
   * onUncertain = HOLD} is created, since that guarantee depends on it.
   *
   * @throws StoreConfigurationException if the server is configured to lose acknowledged writes
   */
  default void requireDurability() {}
}
