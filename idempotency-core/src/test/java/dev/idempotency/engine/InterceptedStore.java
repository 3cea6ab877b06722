package dev.idempotency.engine;

import dev.idempotency.memory.MemoryStore;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.IdempotencyStore;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.StoredRecord;
import java.util.List;
import java.util.Optional;

/** A memory store with the default capabilities, whose requests a test can delay or fail. */
public class InterceptedStore implements IdempotencyStore {

  public final MemoryStore delegate;

  public InterceptedStore() {
    this(1_000_000);
  }

  public InterceptedStore(int maxRecords) {
    this.delegate = new MemoryStore(maxRecords, 1L << 30);
  }

  @Override
  public List<ClaimResult> claim(List<Claim> claims) {
    return delegate.claim(claims);
  }

  @Override
  public List<Ack> complete(List<Completion> completions) {
    return delegate.complete(completions);
  }

  @Override
  public List<Ack> renew(List<Claim> claims) {
    return delegate.renew(claims);
  }

  @Override
  public List<Optional<StoredRecord>> find(List<RecordId> ids) {
    return delegate.find(ids);
  }

  @Override
  public List<RecordId> list(String operation, boolean heldOnly, int limit) {
    return delegate.list(operation, heldOnly, limit);
  }
}
