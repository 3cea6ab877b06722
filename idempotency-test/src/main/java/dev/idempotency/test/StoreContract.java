package dev.idempotency.test;

import dev.idempotency.spi.IdempotencyStore;

/**
 * Tests that a store fulfills the contract of {@link IdempotencyStore}. Extend it, on JUnit 5 or 6:
 *
 * <pre>{@code
 * class MyStoreTest extends StoreContract {
 *   private static final MyStore STORE = new MyStore(server);
 *
 *   protected IdempotencyStore store() {
 *     return STORE;
 *   }
 * }
 * }</pre>
 *
 * <p>Each test uses unique ids, so the store needs no cleanup between tests. A run leaves about
 * 4,000 records and 30 MiB of outcomes, and a few of the records have no expiry. The tests wait for
 * leases and records to expire in real time.
 */
public abstract class StoreContract extends ConcurrencyContract {

  /** For subclasses. */
  protected StoreContract() {}

  /**
   * Returns the store under test. Must return the same instance throughout a test, on any thread.
   */
  @Override
  protected abstract IdempotencyStore store();
}
