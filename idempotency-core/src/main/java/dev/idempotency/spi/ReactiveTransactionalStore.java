package dev.idempotency.spi;

import java.util.Optional;

/**
 * A store that writes its records in reactive transactions, which are bound to no thread. Only a
 * method that returns a {@code Mono}, or a suspending function, gets its transactional guarantee.
 */
public interface ReactiveTransactionalStore extends TransactionalStore {

  /** Returns the key under which a transaction on the store's database binds its resource. */
  Object getResourceKey();

  /**
   * Joins the transaction that has bound {@code resource}. The engine joins each transaction once,
   * and may call the session from several threads at once. None of them is an event loop.
   */
  Session join(Object resource);

  /** Returns empty, because the store joins no transaction of a thread. */
  @Override
  default Optional<Session> join() {
    return Optional.empty();
  }
}
