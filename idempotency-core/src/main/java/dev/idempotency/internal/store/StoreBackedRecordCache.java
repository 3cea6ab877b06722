package dev.idempotency.internal.store;

import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.IdempotencyStore;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoredRecord;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A cache in another store, such as Redis, which all instances share. */
record StoreBackedRecordCache(IdempotencyStore store) implements RecordCache {

  /** Bounds the copies of records that never expire. */
  private static final Duration MAX_TTL = Duration.ofDays(1);

  private static final Duration CLAIM_TTL = Duration.ofSeconds(5);

  @Override
  public boolean isLocal() {
    return false;
  }

  @Override
  public List<Optional<StoredRecord>> find(List<RecordId> ids) {
    return store.find(ids);
  }

  /** Writes a claim and its completion, with the record's token so that any instance may do so. */
  @Override
  public void put(Map<RecordId, StoredRecord> records) {
    List<Claim> claims = new ArrayList<>();
    List<Completion> completions = new ArrayList<>();
    records.forEach((id, record) -> {
      Duration ttl = RecordCache.getTtl(record, MAX_TTL);
      claims.add(createClaim(id, record.requestHash(), record.owner()));
      completions.add(new Completion(id, record.owner(), record.status(), record.outcome(), ttl));
    });
    store.claim(claims);
    store.complete(completions);
  }

  /** Replaces the copy by a claim, which blocks a concurrent put from another instance. */
  @Override
  public void evict(RecordId id) {
    List<Claim> tombstone = List.of(createClaim(id, new byte[32], OwnerTokens.generateToken()));
    ClaimResult result = store.claim(tombstone).getFirst();
    while (result instanceof ClaimResult.Found copy) {
      Completion release =
          new Completion(id, copy.record().owner(), RecordStatus.RELEASED, new byte[0], CLAIM_TTL);
      if (store.complete(List.of(release)).getFirst() == Ack.AGAIN) {
        throw new IllegalStateException("The cache did not confirm the eviction of " + id);
      }
      result = store.claim(tombstone).getFirst();
    }
    if (result instanceof ClaimResult.Failed failed) {
      throw failed.cause();
    }
  }

  private static Claim createClaim(RecordId id, byte[] requestHash, long owner) {
    return new Claim(id, requestHash, owner, RecordStatus.RUNNING, CLAIM_TTL, CLAIM_TTL, null);
  }
}
