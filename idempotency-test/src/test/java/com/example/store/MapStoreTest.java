package com.example.store;

import dev.idempotency.spi.IdempotencyStore;
import dev.idempotency.test.StoreContract;

/** Runs the contract on a {@code SingleRecordStore} that uses the default {@code delete}. */
class MapStoreTest extends StoreContract {

  private final MapStore store = new MapStore();

  @Override
  protected IdempotencyStore store() {
    return store;
  }
}
