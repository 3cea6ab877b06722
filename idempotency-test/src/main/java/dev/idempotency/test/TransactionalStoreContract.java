package dev.idempotency.test;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoredRecord;
import dev.idempotency.spi.TransactionAbortedException;
import dev.idempotency.spi.TransactionalStore;
import dev.idempotency.spi.TransactionalStore.Session;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tests that a store fulfills the contract of {@link TransactionalStore}. Extend it in addition to
 * {@link StoreContract}.
 *
 * <p>Each transaction runs on a dedicated thread, and two may be active at once, so {@link #begin}
 * must bind its transaction to the calling thread. The tests read committed records through {@link
 * TransactionalStore#find}. Each test uses unique ids, so the store needs no cleanup.
 */
public abstract class TransactionalStoreContract extends StoreContractSupport {

  /** How long a conflicting claim runs before the test ends the transaction that blocks it. */
  private static final long CONFLICT_MILLIS = 300;

  /** For subclasses. */
  protected TransactionalStoreContract() {}

  /** Returns the store under test. Must return the same instance throughout a test. */
  @Override
  protected abstract TransactionalStore store();

  /** Begins a transaction on the current thread, on the store's database. */
  protected abstract void begin();

  /** Commits the current thread's transaction. */
  protected abstract void commit();

  /**
   * Rolls back the current thread's transaction, and then runs {@code afterCompletion} on this
   * thread before the transaction's connection is released.
   */
  protected abstract void rollback(Runnable afterCompletion);

  /** Returns true if the server aborts a transaction on a write conflict, in place of a wait. */
  protected boolean abortsOnConflict() {
    return false;
  }

  @Test
  void joinIsEmptyOutsideTransaction() {
    assertThat(store().join()).as("before any transaction").isEmpty();
    try (TransactionThread transaction = new TransactionThread()) {
      assertThat(store().join()).as("during a transaction of another thread").isEmpty();
      transaction.commitTransaction();
      assertThat(transaction.submit(() -> store().join()).join()).as("after the commit").isEmpty();
    }
  }

  @Test
  void claimIsInvisibleUntilCommit() {
    Claim claim = createTransactionalClaim(createUniqueId());
    try (TransactionThread transaction = new TransactionThread()) {
      assertThat(transaction.sendClaim(claim)).isEqualTo(FIRST_ATTEMPT);
      assertThat(find(claim.id())).isEmpty();
      transaction.commitTransaction();
    }

    StoredRecord record = getRecord(claim.id());
    assertThat(record.status()).isEqualTo(claim.status());
    assertThat(record.owner()).isEqualTo(claim.owner());
    assertThat(record.requestHash()).isEqualTo(claim.requestHash());
    assertThat(record.leaseAlive()).isFalse();
  }

  @Test
  void completionIsVisibleOnlyInItsTransactionUntilCommit() {
    Claim claim = createTransactionalClaim(createUniqueId());
    try (TransactionThread transaction = new TransactionThread()) {
      transaction.claimAndComplete(claim);

      assertThat(getFoundRecord(transaction.sendClaim(createTransactionalClaim(claim.id()))))
          .satisfies(TransactionalStoreContract::assertCompleted);
      assertThat(find(claim.id())).isEmpty();
      transaction.commitTransaction();
    }

    assertCompleted(getRecord(claim.id()));
  }

  @Test
  void rollbackRemovesClaimAndCompletion() {
    Claim claimed = createTransactionalClaim(createUniqueId());
    Claim completed = createTransactionalClaim(createUniqueId());
    try (TransactionThread transaction = new TransactionThread()) {
      assertThat(transaction.sendClaim(claimed)).isEqualTo(FIRST_ATTEMPT);
      transaction.claimAndComplete(completed);
      transaction.rollBackTransaction(() -> {});
    }

    for (RecordId id : List.of(claimed.id(), completed.id())) {
      assertThat(find(id)).isEmpty();
      assertThat(claim(createRunningClaim(id))).isEqualTo(FIRST_ATTEMPT);
    }
  }

  @Test
  void rollbackRestoresRecordThatWasTakenOver() {
    RecordId id = createCompletedClaim(RecordStatus.RELEASED, "").id();
    StoredRecord released = getRecord(id);
    try (TransactionThread transaction = new TransactionThread()) {
      assertThat(transaction.sendClaim(createTransactionalClaim(id))).isEqualTo(SECOND_ATTEMPT);
      transaction.rollBackTransaction(() -> {});
    }

    assertRecordUnchanged(id, released);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void conflictingClaimBlocksOrReturnsLockedUntilFirstTransactionEnds(boolean firstCommits) {
    Claim claim = createTransactionalClaim(createUniqueId());
    Claim duplicate = createTransactionalClaim(claim.id());
    try (TransactionThread second = new TransactionThread();
        TransactionThread first = new TransactionThread()) {
      first.claimAndComplete(claim);

      CompletableFuture<ClaimResult> pending = second.submitClaim(duplicate);
      assertThat(getResultDuringConflict(pending)).isInstanceOf(ClaimResult.Locked.class);

      if (firstCommits) {
        first.commitTransaction();
      } else {
        first.rollBackTransaction(() -> {});
      }
      ClaimResult result =
          pending.join() instanceof ClaimResult.Locked
              ? second.sendClaim(duplicate)
              : pending.join();
      if (firstCommits) {
        assertCompleted(getFoundRecord(result));
      } else {
        assertThat(result).isEqualTo(FIRST_ATTEMPT);
      }
      second.commitTransaction();
    }

    assertThat(getRecord(claim.id()).owner()).isEqualTo((firstCommits ? claim : duplicate).owner());
  }

  @Test
  void reservedKeyExcludesOtherTransactionsAndIsStoredWithItsCompletion() {
    Claim claim = createTransactionalClaim(createUniqueId());
    Claim duplicate = createTransactionalClaim(claim.id());
    try (TransactionThread second = new TransactionThread();
        TransactionThread first = new TransactionThread()) {
      assertThat(first.submitReservation(claim).join()).isEqualTo(FIRST_ATTEMPT);
      CompletableFuture<ClaimResult> pending = second.submitReservation(duplicate);
      assertThat(getResultDuringConflict(pending)).isInstanceOf(ClaimResult.Locked.class);

      first.complete(claim);
      first.commitTransaction();

      assertCompleted(
          getFoundRecord(
              pending.join() instanceof ClaimResult.Locked
                  ? second.submitReservation(duplicate).join()
                  : pending.join()));
    }

    assertThat(getRecord(claim.id()).owner()).isEqualTo(claim.owner());
    assertThat(getRecord(claim.id()).requestHash()).isEqualTo(claim.requestHash());
  }

  @Test
  void reservationOfNewKeyIsStoredAndNeverReplacesRecord() {
    Claim claim = createTransactionalClaim(createUniqueId());
    try (TransactionThread transaction = new TransactionThread()) {
      assertThat(transaction.reserveNew(claim)).isEqualTo(FIRST_ATTEMPT);
      transaction.complete(claim);
      transaction.commitTransaction();
    }

    Claim stale = createTransactionalClaim(claim.id());
    try (TransactionThread transaction = new TransactionThread()) {
      ClaimResult result = transaction.reserveNew(stale);
      if (result instanceof ClaimResult.Won) {
        assertThatThrownBy(() -> transaction.complete(stale))
            .hasCauseInstanceOf(TransactionAbortedException.class);
      } else {
        assertCompleted(getFoundRecord(result));
      }
    }
    assertThat(getRecord(claim.id()).owner()).isEqualTo(claim.owner());
  }

  @Test
  void reservationTakesOverReleasedRecord() {
    Claim claim = createTransactionalClaim(createCompletedClaim(RecordStatus.RELEASED, "").id());
    try (TransactionThread transaction = new TransactionThread()) {
      assertThat(transaction.submitReservation(claim).join()).isEqualTo(SECOND_ATTEMPT);
      transaction.complete(claim);
      transaction.commitTransaction();
    }

    assertCompleted(getRecord(claim.id()));
  }

  private static ClaimResult getResultDuringConflict(CompletableFuture<ClaimResult> pending) {
    return pending
        .copy()
        .completeOnTimeout(new ClaimResult.Locked(), CONFLICT_MILLIS, TimeUnit.MILLISECONDS)
        .join();
  }

  @Test
  void executeAfterCompletionCommitsItsCallsAfterRollback() {
    Claim rolledBack = createTransactionalClaim(createUniqueId());
    Claim rewritten = createTransactionalClaim(createUniqueId());
    CompletableFuture<List<Ack>> acks = new CompletableFuture<>();
    try (TransactionThread transaction = new TransactionThread()) {
      assertThat(transaction.sendClaim(rolledBack)).isEqualTo(FIRST_ATTEMPT);
      assertThat(transaction.sendClaim(rewritten)).isEqualTo(FIRST_ATTEMPT);
      Session session = transaction.session;
      Runnable calls =
          () -> {
            session.claim(List.of(rewritten));
            acks.complete(session.complete(createCompletions(rewritten)));
          };
      transaction.rollBackTransaction(() -> session.executeAfterCompletion(calls));
    }

    assertThat(acks).isCompletedWithValue(List.of(Ack.DONE));
    assertCompleted(getRecord(rewritten.id()));
    assertThat(find(rolledBack.id())).isEmpty();
  }

  /** Has no lease, and the status that applies if the transaction commits without a completion. */
  static Claim createTransactionalClaim(RecordId id) {
    long owner = ThreadLocalRandom.current().nextLong();
    return new Claim(
        id, createRequestHash(1), owner, RecordStatus.SPENT, null, LONG_DURATION, null);
  }

  private static List<Completion> createCompletions(Claim claim) {
    return List.of(createCompletion(claim, RecordStatus.COMPLETED, "outcome"));
  }

  static void assertCompleted(StoredRecord record) {
    assertThat(record.status()).isEqualTo(RecordStatus.COMPLETED);
    assertThat(record.outcome()).asString(UTF_8).isEqualTo("outcome");
  }

  /** A transaction on a dedicated thread. Closing it rolls it back if it is still active. */
  final class TransactionThread implements AutoCloseable {

    private final ExecutorService executor = Executors.newSingleThreadExecutor();

    @SuppressWarnings("NullAway.Init") // The constructor sets it on the transaction's thread.
    private volatile Session session;

    private boolean active = true;

    TransactionThread() {
      runAndWait(this::beginAndJoin);
    }

    private void beginAndJoin() {
      begin();
      session =
          store()
              .join()
              .orElseThrow(() -> new AssertionError("join() returned no session after begin()"));
    }

    CompletableFuture<ClaimResult> submitClaim(Claim claim) {
      return submitRestartingIfAborted(() -> session.claim(List.of(claim)).getFirst());
    }

    ClaimResult sendClaim(Claim claim) {
      return submitClaim(claim).join();
    }

    void claimAndComplete(Claim claim) {
      assertThat(sendClaim(claim)).isEqualTo(FIRST_ATTEMPT);
      complete(claim);
    }

    CompletableFuture<ClaimResult> submitReservation(Claim claim) {
      return submitRestartingIfAborted(() -> session.reserve(claim));
    }

    ClaimResult reserveNew(Claim claim) {
      return submit(() -> session.reserveNew(claim)).join();
    }

    /** As the engine does, treats an abort as a lock, and continues in a new transaction. */
    private CompletableFuture<ClaimResult> submitRestartingIfAborted(Supplier<ClaimResult> claim) {
      return submit(() -> {
        try {
          return claim.get();
        } catch (TransactionAbortedException e) {
          if (!abortsOnConflict()) {
            throw e;
          }
          rollback(() -> {});
          beginAndJoin();
          return new ClaimResult.Locked();
        }
      });
    }

    void complete(Claim claim) {
      assertThat(submit(() -> session.complete(createCompletions(claim))).join())
          .containsExactly(Ack.DONE);
    }

    void commitTransaction() {
      active = false;
      runAndWait(TransactionalStoreContract.this::commit);
    }

    void rollBackTransaction(Runnable afterCompletion) {
      active = false;
      runAndWait(() -> rollback(afterCompletion));
    }

    <T> CompletableFuture<T> submit(Supplier<T> task) {
      return CompletableFuture.supplyAsync(task, executor)
          .orTimeout(TIMEOUT.toSeconds(), TimeUnit.SECONDS);
    }

    private void runAndWait(Runnable task) {
      CompletableFuture.runAsync(task, executor)
          .orTimeout(TIMEOUT.toSeconds(), TimeUnit.SECONDS)
          .join();
    }

    @Override
    public void close() {
      try {
        if (active) {
          rollBackTransaction(() -> {});
        }
      } finally {
        executor.shutdownNow();
      }
    }
  }
}
