package dev.idempotency.internal.transaction;

/** Observes the completion of the work that started when it was added to a transaction. */
public interface TransactionListener {

  /** May throw, to roll the transaction back. */
  void beforeCommit();

  /** Called exactly once. */
  void afterCompletion(CompletionStatus status);
}
