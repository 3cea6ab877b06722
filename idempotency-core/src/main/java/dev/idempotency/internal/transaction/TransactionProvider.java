package dev.idempotency.internal.transaction;

import dev.idempotency.internal.Invocable;
import dev.idempotency.spi.ReactiveTransactionalStore;
import dev.idempotency.spi.TransactionalStore;
import org.jspecify.annotations.Nullable;

/** The application's transactions, as one operation sees them. */
public interface TransactionProvider {

  /** Returns the thread's transaction, or null if there is none or it has completed. */
  @Nullable TransactionHandle getCurrentTransaction();

  /** Throws if {@code operation} could have its effect in a transaction besides the current one. */
  default void verifySingleTransaction(String operation) {}

  /** Whether {@code store} joins this kind of transaction. If not, every call is leased. */
  default boolean isJoinableBy(TransactionalStore store) {
    return !(store instanceof ReactiveTransactionalStore);
  }

  /** Whether the operation declares a transaction boundary of its own. */
  boolean isDeclared();

  /** Whether that boundary commits the routes of a DataSource one by one, and not atomically. */
  default boolean spansRoutes() {
    return false;
  }

  /** Whether that boundary has joined a completed transaction, and so would commit nothing. */
  boolean isJoinedTransactionCompleted();

  /** Whether {@code failure} causes a rollback, by the operation's rules or the default ones. */
  boolean rollsBackOn(Throwable failure);

  /** Executes {@code work} in a new transaction. */
  @Nullable Object executeInNewTransaction(Invocable work) throws Throwable;

  /**
   * Throws if the leased step {@code stepName} could write in a database transaction that {@link
   * #executeWithoutTransaction} cannot suspend.
   *
   * @param callTransaction the transaction that the record of the step's call follows
   */
  default void verifySuspendable(
      String operation, String stepName, @Nullable TransactionHandle callTransaction) {}

  /** Executes {@code work} while the thread's transaction, if it has one, is suspended. */
  default @Nullable Object executeWithoutTransaction(Invocable work) throws Throwable {
    return work.invoke();
  }
}
