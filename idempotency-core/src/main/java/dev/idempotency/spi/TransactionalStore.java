package dev.idempotency.spi;

import java.util.List;
import java.util.Optional;

/** A store that can also write its records in the application's transaction. */
public interface TransactionalStore extends IdempotencyStore {

  /** Joins the current thread's transaction; empty if that is not on this store's database. */
  Optional<Session> join();

  /**
   * Whether {@link #join} succeeds in the transactions of a manager that has {@code
   * resourceFactory}, such as a connection factory. Used at start-up, to name an operation's
   * guarantee. A store on a {@code DataSource} need not override it.
   */
  default boolean joinsTransactionsOn(Object resourceFactory) {
    return false;
  }

  /**
   * Whether two threads may see different records for one id, as behind a DataSource that routes by
   * tenant. If so, the engine never passes a transactional outcome from one thread to another.
   */
  boolean isRoutingDataSource();

  /** Whether a transaction that began on this thread now would use the table of leased records. */
  default boolean isLeaseTableSelected() {
    return !isRoutingDataSource();
  }

  /** Whether only a scope keeps the leased records of different routes apart. */
  default boolean requiresLeaseScope() {
    return isRoutingDataSource();
  }

  /**
   * Called in a transaction that the engine has opened for a method that has none. A statement must
   * then fail if the thread selects another route than the transaction's.
   */
  default void enforceCurrentRoute() {}

  /** Returns why leased calls are unsupported and how to fix that; empty if they are supported. */
  Optional<String> getLeaseUnsupportedReason();

  @Override
  default Optional<TransactionalStore> asTransactional() {
    return Optional.of(this);
  }

  /**
   * The store within one transaction, used on that transaction's thread. The methods have the same
   * contract as in {@link IdempotencyStore}, and throw {@link TransactionAbortedException} if a
   * conflict aborts the transaction. After any exception the transaction must not commit.
   */
  interface Session {

    /** Claims keys, waiting about a second at most for a lock of another transaction. */
    List<ClaimResult> claim(List<Claim> claims);

    /**
     * Claims one key that the caller will {@link #complete} before any commit, so a store may lock
     * the key now and write its record only then. If another writer has created the record by that
     * time, {@code complete} throws {@link TransactionAbortedException}.
     */
    default ClaimResult reserve(Claim claim) {
      return claim(List.of(claim)).getFirst();
    }

    /**
     * Like {@link #reserve}, for a key that has no record unless the caller has lost a lease. A
     * store may omit the read, because {@code complete} detects such a record.
     */
    default ClaimResult reserveNew(Claim claim) {
      return reserve(claim);
    }

    /** Completes claims of this transaction. */
    List<Ack> complete(List<Completion> completions);

    /** After the transaction has completed, runs further calls of this session and commits them. */
    void executeAfterCompletion(Runnable calls);
  }
}
