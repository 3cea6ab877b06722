package dev.idempotency.test;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.IdempotencyStore;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.TransactionAbortedException;
import dev.idempotency.spi.TransactionalStore;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.support.DefaultTransactionDefinition;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Tests a {@code JdbcDialect} on its database: {@link StoreContract}, {@link
 * TransactionalStoreContract}, and the dialect's DDL, clock, lock waits and error classification.
 *
 * <p>The tests create a table with a unique name, and drop it. They need spring-jdbc.
 *
 * @param <S> {@code JdbcStore}, on whose module this one does not depend
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class JdbcDialectContract<S extends TransactionalStore & AutoCloseable>
    extends TransactionalStoreContract {

  private static final ThreadLocal<TransactionStatus> TRANSACTION = new ThreadLocal<>();

  private final String tableName = "contract_" + createUniqueString().substring(0, 8);
  private final DataSourceTransactionManager transactionManager =
      new DataSourceTransactionManager();
  private volatile int isolationLevel = TransactionDefinition.ISOLATION_READ_COMMITTED;
  private @Nullable S store;

  /** For subclasses. */
  protected JdbcDialectContract() {}

  /**
   * Returns a HikariCP, Druid or unpooled DataSource with at least three connections. The contract
   * closes it if it is {@link AutoCloseable}.
   */
  protected abstract DataSource createDataSource();

  /** Returns a store with the dialect under test, which has created {@code tableName}. */
  protected abstract S createStore(DataSource dataSource, String tableName);

  /** Calls {@code store.purge()}. */
  protected abstract void purge(S store);

  @BeforeAll
  final void openStore() {
    transactionManager.setDataSource(createDataSource());
    store = createStore(getDataSource(), tableName);
  }

  @AfterAll
  final void closeStore() throws Exception {
    try (AutoCloseable _ =
        transactionManager.getDataSource() instanceof AutoCloseable pool ? pool : null) {
      if (store != null) {
        store.close();
        new JdbcTemplate(getDataSource()).execute("DROP TABLE " + tableName);
      }
    }
  }

  @Override
  protected final S store() {
    return requireNonNull(store);
  }

  @Override
  protected final void begin() {
    DefaultTransactionDefinition definition = new DefaultTransactionDefinition();
    definition.setIsolationLevel(isolationLevel);
    TRANSACTION.set(transactionManager.getTransaction(definition));
  }

  @Override
  protected final void commit() {
    transactionManager.commit(requireNonNull(TRANSACTION.get()));
  }

  @Override
  protected final void rollback(Runnable afterCompletion) {
    TransactionSynchronizationManager.registerSynchronization(
        new TransactionSynchronization() {
          @Override
          public void afterCompletion(int status) {
            afterCompletion.run();
          }
        });
    transactionManager.rollback(requireNonNull(TRANSACTION.get()));
  }

  @Nested
  final class LeasedCalls extends StoreContract {
    @Override
    protected IdempotencyStore store() {
      return JdbcDialectContract.this.store();
    }
  }

  @Test
  void secondStoreUsesExistingTable() throws Exception {
    Claim claim = createCompletedClaim(RecordStatus.COMPLETED, "outcome");
    try (S second = createStore(getDataSource(), tableName)) {
      assertCompleted(second.find(List.of(claim.id())).getFirst().orElseThrow());
    }
  }

  @Test
  void tableHasExpiryIndex() throws SQLException {
    List<String> leadingColumns = new ArrayList<>();
    try (Connection connection = getDataSource().getConnection()) {
      DatabaseMetaData metaData = connection.getMetaData();
      String name =
          metaData.storesUpperCaseIdentifiers() ? tableName.toUpperCase(Locale.ROOT) : tableName;
      try (ResultSet indexes =
          metaData.getIndexInfo(
              connection.getCatalog(), connection.getSchema(), name, false, true)) {
        while (indexes.next()) {
          if (indexes.getInt("ORDINAL_POSITION") == 1) {
            leadingColumns.add(indexes.getString("COLUMN_NAME").toLowerCase(Locale.ROOT));
          }
        }
      }
    }

    assertThat(leadingColumns).as("the first column of each index").contains("expires_at");
  }

  @Test
  void clockCountsMicrosecondsSinceEpoch() {
    Claim claim = acquireClaim(createRunningClaim(createUniqueId()));

    assertThat(getRecord(claim.id()).createdAt())
        .isCloseTo(Instant.now(), within(Duration.ofMinutes(5)));
  }

  @Test
  void clockAdvancesWithinTransaction() {
    Claim earlier = createTransactionalClaim(createUniqueId());
    Claim later = createTransactionalClaim(createUniqueId());
    try (TransactionThread transaction = new TransactionThread()) {
      transaction.claimAndComplete(earlier);
      createExpiredClaim(RecordStatus.RUNNING);
      transaction.claimAndComplete(later);
      transaction.commitTransaction();
    }

    assertThat(getRecord(later.id()).createdAt()).isAfter(getRecord(earlier.id()).createdAt());
  }

  @Test
  void lockedKeyDoesNotBlockOtherLeasedClaims() {
    Claim locked = createTransactionalClaim(createUniqueId());
    Claim unlocked = createRunningClaim(createUniqueId());
    try (TransactionThread transaction = new TransactionThread()) {
      transaction.claimAndComplete(locked);

      assertThat(store().claim(List.of(createRunningClaim(locked.id()), unlocked)).getFirst())
          .isInstanceOf(ClaimResult.Locked.class);
      assertThat(claim(unlocked)).isEqualTo(FIRST_ATTEMPT);
    }
  }

  @Test
  void transactionKeepsItsWritesAfterDuplicateKeyAndLockTimeout() {
    Claim completed = createCompletedClaim(RecordStatus.COMPLETED, "outcome");
    Claim locked = createTransactionalClaim(createUniqueId());
    Claim earlier = createTransactionalClaim(createUniqueId());
    try (TransactionThread second = new TransactionThread();
        TransactionThread first = new TransactionThread()) {
      first.claimAndComplete(locked);
      second.claimAndComplete(earlier);

      assertCompleted(getFoundRecord(second.sendClaim(createTransactionalClaim(completed.id()))));
      assertThat(second.sendClaim(createTransactionalClaim(locked.id())))
          .isInstanceOf(ClaimResult.Locked.class);
      second.commitTransaction();
    }

    assertCompleted(getRecord(earlier.id()));
  }

  @Test
  void deadlockEndsInLockTimeoutOrAbortedTransaction() {
    Claim left = createTransactionalClaim(createUniqueId());
    Claim right = createTransactionalClaim(createUniqueId());
    try (TransactionThread first = new TransactionThread();
        TransactionThread second = new TransactionThread()) {
      first.claimAndComplete(left);
      second.claimAndComplete(right);

      CompletableFuture<ClaimResult> firstResult =
          first.submitClaim(createTransactionalClaim(right.id()));
      CompletableFuture<ClaimResult> secondResult =
          second.submitClaim(createTransactionalClaim(left.id()));

      assertThat(List.of(getResultOrAbort(firstResult), getResultOrAbort(secondResult)))
          .as("the results of two claims that block each other")
          .anyMatch(result ->
              result instanceof ClaimResult.Locked
                  || result instanceof TransactionAbortedException);
    }
  }

  @Test
  void recordNewerThanSnapshotIsFoundOrAbortsTransaction() {
    Claim newer = createRunningClaim(createUniqueId());
    isolationLevel = TransactionDefinition.ISOLATION_SERIALIZABLE;
    try (TransactionThread transaction = new TransactionThread()) {
      transaction.claimAndComplete(createTransactionalClaim(createUniqueId()));
      acquireClaim(newer);

      assertThat(getResultOrAbort(transaction.submitClaim(createTransactionalClaim(newer.id()))))
          .isInstanceOfAny(ClaimResult.Found.class, TransactionAbortedException.class);
    } finally {
      isolationLevel = TransactionDefinition.ISOLATION_READ_COMMITTED;
    }
  }

  @Test
  void purgeDeletesExpiredRowsAndSkipsLockedOnes() {
    Claim live = createCompletedClaim(RecordStatus.COMPLETED, "outcome");
    Claim expired = createExpiredRecord();
    Claim takeover = createTransactionalClaim(createExpiredRecord().id());
    try (TransactionThread transaction = new TransactionThread()) {
      transaction.claimAndComplete(takeover);
      purge(store());
      transaction.commitTransaction();
    }

    assertThat(countRows(expired)).as("rows of the expired record").isZero();
    assertCompleted(getRecord(takeover.id()));
    assertCompleted(getRecord(live.id()));
  }

  private Claim createExpiredRecord() {
    Claim claim =
        acquireClaim(
            createClaim(createUniqueId(), 1, RecordStatus.RUNNING, SHORT_DURATION, SHORT_DURATION));
    awaitRecordExpiry(claim.id());
    return claim;
  }

  private @Nullable Long countRows(Claim claim) {
    return new JdbcTemplate(getDataSource())
        .queryForObject(
            "SELECT COUNT(*) FROM " + tableName + " WHERE idempotency_key = ?",
            Long.class,
            claim.id().key());
  }

  /** Any other exception fails the test. */
  private static Object getResultOrAbort(CompletableFuture<ClaimResult> result) {
    try {
      return result.join();
    } catch (CompletionException e) {
      if (e.getCause() instanceof TransactionAbortedException abort) {
        return abort;
      }
      throw e;
    }
  }

  private DataSource getDataSource() {
    return requireNonNull(transactionManager.getDataSource());
  }
}
