package dev.idempotency.jdbc;

import static dev.idempotency.jdbc.JdbcTestData.LOCKED;
import static dev.idempotency.jdbc.JdbcTestData.LONG_DURATION;
import static dev.idempotency.jdbc.JdbcTestData.SHORT_DURATION;
import static dev.idempotency.jdbc.JdbcTestData.WON;
import static dev.idempotency.jdbc.JdbcTestData.assertFound;
import static dev.idempotency.jdbc.JdbcTestData.createClaim;
import static dev.idempotency.jdbc.JdbcTestData.createCompletion;
import static dev.idempotency.jdbc.JdbcTestData.createCompletions;
import static dev.idempotency.jdbc.JdbcTestData.createId;
import static dev.idempotency.jdbc.JdbcTestData.createLeasedClaim;
import static dev.idempotency.jdbc.JdbcTestData.createTransactionalClaim;
import static dev.idempotency.jdbc.JdbcTestData.createUniqueId;
import static dev.idempotency.jdbc.JdbcTestData.createUniqueIds;
import static dev.idempotency.jdbc.JdbcTestData.findRecord;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.sql.Connection.TRANSACTION_READ_UNCOMMITTED;
import static java.sql.Connection.TRANSACTION_REPEATABLE_READ;
import static java.sql.Connection.TRANSACTION_SERIALIZABLE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.zaxxer.hikari.HikariDataSource;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoredRecord;
import dev.idempotency.spi.TransactionAbortedException;
import dev.idempotency.spi.TransactionalStore.Session;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

class TransactionalSessionTest {

  @Nested
  class H2 extends DatabaseTests {
    H2() {
      super(Vendor.H2);
    }
  }

  @Nested
  class PostgreSql extends DatabaseTests {
    PostgreSql() {
      super(Vendor.POSTGRESQL);
    }

    @Test
    void manyClaimsTakeFewAdvisoryLocks() {
      OpenTransaction transaction = beginTransaction();

      createUniqueIds(50)
          .forEach(
              id -> assertThat(transaction.claim(createTransactionalClaim(id))).isEqualTo(WON));

      assertThat(
              transaction.query(
                  "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"))
          .isEqualTo("32");
    }

    @Test
    void transactionSurvivesLockTimeoutWithDriverAutosave() {
      HikariDataSource autosavePool = fixture.createPool(fixture.getUrl() + "&autosave=always");
      RecordId locked = createUniqueId();
      beginTransaction().claim(createTransactionalClaim(locked));
      OpenTransaction transaction =
          fixture.beginTransaction(fixture.createStore(autosavePool), autosavePool);
      transaction.execute("INSERT INTO effect VALUES ('autosave')");

      assertThat(transaction.claim(createTransactionalClaim(List.of(createUniqueId(), locked))))
          .containsExactly(WON, LOCKED);
      assertThat(transaction.query("SELECT count(*) FROM effect WHERE name = 'autosave'"))
          .isEqualTo("1");
      assertThat(transaction.query("SHOW lock_timeout")).isEqualTo("0");
    }

    @Test
    void applicationKeepsItsSettings() {
      RecordId locked = createUniqueId();
      beginTransaction().claim(createTransactionalClaim(locked));
      OpenTransaction transaction = beginTransaction();
      transaction.execute("SET LOCAL lock_timeout = '42s'");
      Claim claim = createTransactionalClaim(createUniqueId());

      transaction.claim(claim);
      transaction.claim(createTransactionalClaim(claim.id()));
      transaction.claim(createTransactionalClaim(locked));
      transaction.claim(createTransactionalClaim(List.of(createUniqueId(), claim.id())));
      transaction.claim(createTransactionalClaim(List.of(createUniqueId(), locked)));

      assertThat(transaction.query("SHOW lock_timeout")).isEqualTo("42s");
      assertThat(transaction.query("SHOW enable_seqscan")).isEqualTo("on");
    }
  }

  @Nested
  class MySql extends DatabaseTests {
    MySql() {
      super(Vendor.MYSQL);
    }

    @Test
    void lockWaitIsBoundedWithServerPreparedStatements() {
      HikariDataSource prepared =
          fixture.createPool(fixture.getUrl() + "&useServerPrepStmts=true&useAffectedRows=true");
      RecordId id = createUniqueId();
      OpenTransaction first = beginTransaction();
      first.claim(createTransactionalClaim(id));
      OpenTransaction second = fixture.beginTransaction(fixture.createStore(prepared), prepared);

      assertThat(second.claim(createTransactionalClaim(id))).isEqualTo(LOCKED);
      first.commit();
      assertFound(second.claim(createTransactionalClaim(id)));
    }
  }

  @Nested
  class MariaDb extends DatabaseTests {
    MariaDb() {
      super(Vendor.MARIADB);
    }

    @Test
    void oldSnapshotReplaysUnderSnapshotIsolation() {
      assumeTrue(
          !fixture
              .createJdbcTemplate()
              .queryForList("SHOW VARIABLES LIKE 'innodb_snapshot_isolation'")
              .isEmpty());
      HikariDataSource strict = fixture.createPool();
      strict.setConnectionInitSql("SET innodb_snapshot_isolation = ON");
      OpenTransaction old =
          fixture.beginTransaction(
              fixture.createStore(strict), strict, TRANSACTION_REPEATABLE_READ);
      old.query("SELECT count(*) FROM effect");
      RecordId id = createCompletedRecord("first");

      assertThat(assertFound(old.claim(createTransactionalClaim(id))).outcome())
          .asString()
          .isEqualTo("first");
    }
  }

  @TestInstance(TestInstance.Lifecycle.PER_CLASS)
  abstract static class DatabaseTests {
    private final Vendor vendor;
    private final List<OpenTransaction> open = new CopyOnWriteArrayList<>();
    JdbcFixture fixture;
    HikariDataSource pool;
    JdbcStore store;

    DatabaseTests(Vendor vendor) {
      this.vendor = vendor;
    }

    @BeforeAll
    void openStore() {
      fixture = new JdbcFixture(vendor);
      pool = fixture.createPool();
      store = fixture.createStore(pool);
      fixture.createJdbcTemplate().execute("CREATE TABLE effect (name VARCHAR(64) PRIMARY KEY)");
    }

    @AfterEach
    void endTransactions() {
      open.forEach(OpenTransaction::close);
      open.clear();
    }

    @AfterAll
    void closeStore() {
      if (fixture != null) {
        fixture.close();
      }
    }

    @Test
    void recordIsVisibleOnlyAfterCommit() {
      Claim claim = createClaim(createUniqueId(), RecordStatus.SPENT, null, LONG_DURATION);
      OpenTransaction transaction = beginTransaction();

      assertThat(transaction.claim(claim)).isEqualTo(WON);
      assertThat(transaction.complete(createCompletion(claim, "receipt"))).isEqualTo(Ack.DONE);
      assertThat(findRecord(store, claim.id())).isEmpty();
      transaction.commit();

      StoredRecord record =
          assertFound(beginTransaction().claim(createTransactionalClaim(claim.id())));
      assertThat(record.status()).isEqualTo(RecordStatus.COMPLETED);
      assertThat(record.outcome()).asString().isEqualTo("receipt");
      assertThat(record.leaseAlive()).isFalse();
    }

    @Test
    void rollbackReleasesTheKey() {
      RecordId id = createUniqueId();
      OpenTransaction first = beginTransaction();
      first.claim(createTransactionalClaim(id));
      first.rollback();

      assertThat(beginTransaction().claim(createTransactionalClaim(id))).isEqualTo(WON);
    }

    @Test
    void transactionSeesItsOwnRecords() {
      Claim claim = createClaim(createUniqueId(), RecordStatus.SPENT, null, LONG_DURATION);
      OpenTransaction transaction = beginTransaction();
      transaction.claim(claim);

      assertThat(transaction.claim(claim)).as("sent again").isEqualTo(WON);
      transaction.complete(createCompletion(claim, "receipt"));
      assertThat(assertFound(transaction.claim(createTransactionalClaim(claim.id()))).outcome())
          .asString()
          .isEqualTo("receipt");
      assertThat(
              transaction.complete(
                  createCompletion(createTransactionalClaim(claim.id()), "other owner")))
          .isEqualTo(Ack.LOST);
    }

    @Test
    void releasedAndExpiredRecordsAreTakenOver() {
      Claim released = createClaim(createUniqueId(), RecordStatus.SPENT, null, LONG_DURATION);
      Claim expired = createClaim(createUniqueId(), RecordStatus.COMPLETED, null, SHORT_DURATION);
      OpenTransaction first = beginTransaction();
      first.claim(List.of(released, expired));
      first.complete(createCompletion(released, RecordStatus.RELEASED, new byte[0]));
      first.commit();
      await().until(() -> findRecord(store, expired.id()).isEmpty());
      RecordId done = createCompletedRecord("done");

      List<ClaimResult> results =
          beginTransaction()
              .claim(
                  createTransactionalClaim(
                      List.of(released.id(), done, expired.id(), createUniqueId())));

      assertThat(results.get(0)).isEqualTo(new ClaimResult.Won(2));
      assertThat(assertFound(results.get(1)).outcome()).asString().isEqualTo("done");
      assertThat(results.subList(2, 4)).containsOnly(WON);
    }

    @Test
    void transactionMayRunLongerThanTheTtl() {
      Claim claim = createClaim(createUniqueId(), RecordStatus.SPENT, null, SHORT_DURATION);
      OpenTransaction transaction = beginTransaction();
      transaction.claim(claim);
      waitOnDatabaseClock(SHORT_DURATION.multipliedBy(2));

      assertThat(transaction.complete(createCompletion(claim, "late"))).isEqualTo(Ack.DONE);
      transaction.commit();
      assertThat(findRecord(store, claim.id())).isPresent();
    }

    @Test
    void longListsAreClaimedAndCompleted() {
      List<Claim> claims = createTransactionalClaim(createUniqueIds(600));
      OpenTransaction transaction = beginTransaction();

      assertThat(transaction.claim(claims)).hasSize(600).containsOnly(WON);
      List<Ack> acks = transaction.call(session -> session.complete(createCompletions(claims)));
      assertThat(acks).hasSize(600).containsOnly(Ack.DONE);
      transaction.commit();

      assertThat(store.find(claims.stream().map(Claim::id).toList()))
          .map(record -> new String(record.orElseThrow().outcome(), UTF_8))
          .isEqualTo(claims.stream().map(claim -> claim.id().key()).toList());
    }

    @Test
    void uncommittedClaimYieldsLockedAndTheWaitingTransactionContinues() {
      RecordId id = createUniqueId();
      OpenTransaction first = beginTransaction();
      first.claim(createTransactionalClaim(id));
      OpenTransaction second = beginTransaction();
      second.execute("INSERT INTO effect VALUES ('" + id.key() + "')");

      assertThat(second.claim(createTransactionalClaim(id))).isEqualTo(LOCKED);
      first.commit();
      assertFound(second.claim(createTransactionalClaim(id)));
      second.commit();

      assertThat(countEffects(id.key())).isEqualTo(1);
    }

    @Test
    void lockedItemsDoNotBlockOtherItemsOfAList() {
      List<RecordId> ids = createUniqueIds(6);
      beginTransaction().claim(createTransactionalClaim(List.of(ids.get(1), ids.get(4))));

      assertThat(beginTransaction().claim(createTransactionalClaim(ids)))
          .containsExactly(WON, LOCKED, WON, WON, LOCKED, WON);
    }

    @Test
    void singleClaimDoesNotWaitLongForAList() {
      List<RecordId> ids = createUniqueIds(2);
      beginTransaction().claim(createTransactionalClaim(ids));
      OpenTransaction single = beginTransaction();

      if (vendor == Vendor.POSTGRESQL) {
        assertThatThrownBy(() -> single.claim(createTransactionalClaim(ids.getFirst())))
            .isInstanceOf(TransactionAbortedException.class);
      } else {
        assertThat(single.claim(createTransactionalClaim(ids.getFirst()))).isEqualTo(LOCKED);
      }
    }

    @Test
    void openReplayDoesNotHideTheRecord() {
      RecordId id = createCompletedRecord("receipt");
      assertFound(beginTransaction().claim(createTransactionalClaim(id)));

      assertThat(assertFound(beginTransaction().claim(createTransactionalClaim(id))).outcome())
          .asString()
          .isEqualTo("receipt");
    }

    @ParameterizedTest
    @ValueSource(ints = {TRANSACTION_READ_UNCOMMITTED, TRANSACTION_SERIALIZABLE})
    void noIsolationLevelReplaysAnUncommittedRecord(int isolation) {
      RecordId id = createUniqueId();
      beginTransaction().claim(createTransactionalClaim(id));
      OpenTransaction second = beginTransaction(isolation);

      if (vendor == Vendor.H2 && isolation == TRANSACTION_READ_UNCOMMITTED) {
        assertThatThrownBy(() -> second.claim(createTransactionalClaim(id)))
            .hasMessageContaining("READ UNCOMMITTED");
      } else {
        assertThat(second.claim(createTransactionalClaim(id))).isEqualTo(LOCKED);
      }
    }

    @Test
    void methodSeesWhatWasCommittedAfterItsClaim() {
      RecordId released = createUniqueId();
      Claim failed = createLeasedClaim(released);
      store.claim(List.of(failed));
      store.complete(List.of(createCompletion(failed, RecordStatus.RELEASED, new byte[0])));
      OpenTransaction takingOver = beginTransaction();
      assertThat(takingOver.claim(createTransactionalClaim(released)))
          .isEqualTo(new ClaimResult.Won(2));

      Claim contested = createTransactionalClaim(createUniqueId());
      OpenTransaction first = beginTransaction();
      first.claim(createTransactionalClaim(contested.id()));
      OpenTransaction waiting = beginTransaction();
      assertThat(waiting.claim(contested)).isEqualTo(LOCKED);
      first.rollback();
      assertThat(waiting.claim(contested)).isEqualTo(WON);

      fixture.createJdbcTemplate().execute("INSERT INTO effect VALUES ('later')");

      String count = "SELECT count(*) FROM effect WHERE name = 'later'";
      try {
        assertThat(takingOver.query(count)).isEqualTo("1");
        assertThat(waiting.query(count)).isEqualTo("1");
      } finally {
        fixture.createJdbcTemplate().execute("DELETE FROM effect WHERE name = 'later'");
      }
    }

    @Test
    void oldSnapshotReplaysOrIsAborted() {
      OpenTransaction old = beginTransaction(TRANSACTION_REPEATABLE_READ);
      old.query("SELECT count(*) FROM idempotency_record");
      RecordId id = createCompletedRecord("first");

      if (vendor.isInnoDb()) {
        assertThat(assertFound(old.claim(createTransactionalClaim(id))).outcome())
            .asString()
            .isEqualTo("first");
      } else {
        assertThatThrownBy(() -> old.claim(createTransactionalClaim(id)))
            .isInstanceOf(TransactionAbortedException.class);
      }
    }

    @Test
    void waitingTransactionsHaveOneEffectAndNoneCommitsPartially() {
      RecordId id = createUniqueId();
      OpenTransaction first = beginTransaction();
      first.claim(createTransactionalClaim(id));
      CountDownLatch queued = new CountDownLatch(2);
      ExecutorService executor = fixture.createExecutor();

      List<CompletableFuture<Boolean>> waiters =
          Stream.of("a", "b")
              .map(name ->
                  CompletableFuture.supplyAsync(
                      () -> runWaitingTransaction(id, name, queued), executor))
              .toList();
      await().until(() -> queued.getCount() == 0);
      waitOnDatabaseClock(Duration.ofMillis(200));
      first.rollback();

      long commits = waiters.stream().filter(CompletableFuture::join).count();
      assertThat(countEffects(id.key() + "%won")).isEqualTo(1);
      assertThat(countEffects(id.key() + "%before")).isEqualTo(commits);
    }

    /** Writes a row, waits for the key, and returns true if the transaction committed. */
    private boolean runWaitingTransaction(RecordId id, String name, CountDownLatch queued) {
      OpenTransaction transaction = beginTransaction();
      transaction.execute("INSERT INTO effect VALUES ('" + id.key() + name + " before')");
      ClaimResult result;
      try {
        result = transaction.claim(createTransactionalClaim(id));
        queued.countDown();
        while (result.equals(LOCKED)) {
          result = transaction.claim(createTransactionalClaim(id));
        }
      } catch (TransactionAbortedException _) {
        transaction.rollback();
        return false;
      }
      if (result.equals(WON)) {
        transaction.execute("INSERT INTO effect VALUES ('" + id.key() + name + " won')");
      }
      transaction.commit();
      return true;
    }

    @Test
    void failureIsRecordedAfterARollbackOnTheSameConnection() {
      HikariDataSource single = fixture.createPool();
      single.setMaximumPoolSize(1);
      single.setAutoCommit(false);
      OpenTransaction transaction = fixture.beginTransaction(fixture.createStore(single), single);
      Claim claim = createClaim(createUniqueId(), RecordStatus.SPENT, null, LONG_DURATION);
      Session session = transaction.call(joined -> joined);
      transaction.claim(claim);
      transaction.execute("INSERT INTO effect VALUES ('" + claim.id().key() + "')");
      transaction.run(() -> recordFailureAfterCompletion(session, claim));

      transaction.rollback();

      assertThat(findRecord(store, claim.id()).orElseThrow().status())
          .isEqualTo(RecordStatus.FAILED);
      assertThat(countEffects(claim.id().key())).isZero();
    }

    @Test
    void onlyATransactionOnThisDataSourceIsJoined() {
      assertThat(store.join()).isEmpty();

      new TransactionTemplate(new DataSourceTransactionManager(fixture.createUnpooledDataSource()))
          .executeWithoutResult(_ -> {
            new JdbcTemplate(pool).execute("SELECT 1");
            assertThat(TransactionSynchronizationManager.hasResource(pool)).isTrue();
            assertThat(store.join()).isEmpty();
          });
    }

    @Test
    void leasedClaimsAreNotBlockedByATransaction() {
      RecordId locked = createUniqueId();
      beginTransaction().claim(createTransactionalClaim(locked));

      assertThat(
              store.claim(createLeasedClaim(List.of(createUniqueId(), locked, createUniqueId()))))
          .containsExactly(WON, LOCKED, WON);
    }

    @Test
    void lockedRowDoesNotBlockOtherRenewalsAndCompletions() {
      List<Claim> claims =
          createLeasedClaim(List.of(createId("held"), createUniqueId(), createUniqueId()));
      store.claim(claims);
      OpenTransaction holder = beginTransaction();
      holder.execute(
          "UPDATE idempotency_record SET attempt = 2 WHERE id = "
              + toSqlLiteral(claims.getFirst().id()));

      assertThat(store.renew(claims)).containsExactly(Ack.AGAIN, Ack.DONE, Ack.DONE);
      assertThat(store.complete(createCompletions(claims)))
          .containsExactly(Ack.AGAIN, Ack.DONE, Ack.DONE);
      holder.rollback();
      assertThat(store.complete(createCompletions(claims))).containsOnly(Ack.DONE);
    }

    @Test
    void transactionDoesNotTakeOverALeaseWhoseRenewalItBlocked() {
      assumeTrue(vendor.isInnoDb(), "Only InnoDB locks the row of a duplicate");
      Claim running =
          createClaim(createUniqueId(), RecordStatus.RUNNING, Duration.ofSeconds(1), LONG_DURATION);
      OpenTransaction waiter = beginTransaction();
      store.claim(List.of(running));
      assumeTrue(waiter.claim(createTransactionalClaim(running.id())) instanceof ClaimResult.Found);
      await().until(() -> !findRecord(store, running.id()).orElseThrow().leaseAlive());

      assertThat(waiter.claim(createTransactionalClaim(running.id()))).isEqualTo(LOCKED);
    }

    OpenTransaction beginTransaction() {
      return beginTransaction(-1);
    }

    OpenTransaction beginTransaction(int isolation) {
      OpenTransaction transaction = fixture.beginTransaction(store, pool, isolation);
      open.add(transaction);
      return transaction;
    }

    RecordId createCompletedRecord(String outcome) {
      Claim claim = createLeasedClaim(createUniqueId());
      store.claim(List.of(claim));
      store.complete(List.of(createCompletion(claim, outcome)));
      return claim.id();
    }

    private void waitOnDatabaseClock(Duration duration) {
      Claim timer = createClaim(createUniqueId(), RecordStatus.RUNNING, duration, duration);
      store.claim(List.of(timer));
      await().until(() -> findRecord(store, timer.id()).isEmpty());
    }

    private long countEffects(String pattern) {
      return fixture
          .createJdbcTemplate()
          .queryForObject("SELECT count(*) FROM effect WHERE name LIKE ?", Long.class, pattern);
    }

    private String toSqlLiteral(RecordId id) {
      String hex = HexFormat.of().formatHex(id.digest());
      return vendor == Vendor.POSTGRESQL ? "'\\x" + hex + "'" : "X'" + hex + "'";
    }
  }

  static void recordFailureAfterCompletion(Session session, Claim claim) {
    TransactionSynchronizationManager.registerSynchronization(
        new TransactionSynchronization() {
          @Override
          public void afterCompletion(int status) {
            session.executeAfterCompletion(() -> {
              session.claim(List.of(claim));
              session.complete(
                  List.of(createCompletion(claim, RecordStatus.FAILED, new byte[] {1})));
            });
          }
        });
  }
}
