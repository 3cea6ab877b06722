package dev.idempotency.memory;

import dev.idempotency.spi.IdempotencyStore;
import dev.idempotency.test.StoreContract;

class MemoryStoreContractTest extends StoreContract {

  private final MemoryStore store = new MemoryStore(10_000, 64 << 20);

  @Override
  protected IdempotencyStore store() {
    return store;
  }
}
