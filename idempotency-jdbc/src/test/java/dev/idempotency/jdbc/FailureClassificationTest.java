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
import static java.sql.Connection.TRANSACTION_REPEATABLE_READ;
import static java.sql.Connection.TRANSACTION_SERIALIZABLE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.zaxxer.hikari.HikariDataSource;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.PermanentStoreException;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.TransactionAbortedException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.dao.ConcurrencyFailureException;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/** A failure is transient, permanent or a serialization failure, and affects only its own item. */
@ParameterizedClass
@EnumSource(Vendor.class)
class FailureClassificationTest {

  @AutoClose private final JdbcFixture fixture;
  private final Vendor vendor;
  private final HikariDataSource pool;
  private final JdbcStore store;

  FailureClassificationTest(Vendor vendor) {
    this.vendor = vendor;
    fixture = new JdbcFixture(vendor);
    pool = fixture.createPool();
    store = fixture.createStore(pool);
  }

  @Test
  void missingTableIsPermanent() {
    List<Claim> claims = createLeasedClaim(createUniqueIds(2));
    fixture.createJdbcTemplate().execute("DROP TABLE idempotency_record");

    assertPermanent(() -> store.claim(claims));
    assertPermanent(() -> store.complete(createCompletions(claims)));
    assertPermanent(() -> store.renew(claims));
    assertPermanent(() -> store.find(createUniqueIds(1)));
    assertPermanent(() ->
        fixture.beginTransaction(store, pool).claim(createTransactionalClaim(createUniqueId())));
  }

  @Test
  void claimInReadOnlyTransactionIsPermanent() {
    assumeTrue(vendor == Vendor.POSTGRESQL || vendor == Vendor.MYSQL, "Others ignore readOnly");
    TransactionTemplate template = new TransactionTemplate(new JdbcTransactionManager(pool));
    template.setReadOnly(true);
    List<Claim> claims = createTransactionalClaim(createUniqueIds(1));

    assertPermanent(() -> template.execute(_ -> store.join().orElseThrow().claim(claims)));
  }

  @Test
  void constraintViolationRejectsOnlyItsItem() {
    fixture
        .createJdbcTemplate()
        .execute(
            "ALTER TABLE idempotency_record ADD CHECK (idempotency_key <> 'invalid'"
                + " AND (outcome IS NULL OR OCTET_LENGTH(outcome) < 50))");
    List<Claim> claims = createLeasedClaim(List.of(createId("a"), createId("b")));

    List<ClaimResult> results =
        store.claim(
            List.of(claims.getFirst(), createLeasedClaim(createId("invalid")), claims.getLast()));

    assertThat(results.get(1)).isInstanceOf(ClaimResult.Rejected.class);
    assertThat(List.of(results.get(0), results.get(2))).containsOnly(WON);
    assertThat(
            store.complete(
                List.of(
                    createCompletion(claims.getFirst(), "x".repeat(50)),
                    createCompletion(claims.getLast(), "x"))))
        .containsExactly(Ack.REJECTED, Ack.DONE);
  }

  @Test
  void corruptRowRejectsOnlyItsItemAndCanBeDeleted() {
    RecordId corrupt = createId("corrupt");
    List<Claim> claims = createLeasedClaim(List.of(corrupt, createId("intact")));
    store.claim(claims);
    fixture
        .createJdbcTemplate()
        .execute(
            "UPDATE idempotency_record SET status = 'UNKNOWN', owner_token = 1"
                + " WHERE idempotency_key = 'corrupt'");
    List<RecordId> ids = List.of(corrupt, createId("intact"), createUniqueId());

    List<ClaimResult> results = store.claim(createLeasedClaim(ids));

    assertThat(results.get(0))
        .isInstanceOfSatisfying(
            ClaimResult.Rejected.class,
            rejected -> {
              assertThat(rejected.reason()).contains("UNKNOWN");
              assertThat(rejected.invalidKey()).isFalse();
            });
    assertFound(results.get(1));
    assertThat(results.get(2)).isEqualTo(WON);
    assertThat(store.renew(claims)).containsExactly(Ack.LOST, Ack.DONE);
    assertThat(store.complete(createCompletions(claims))).containsExactly(Ack.LOST, Ack.DONE);
    assertPermanent(() -> store.find(List.of(corrupt)));
    OpenTransaction transaction = fixture.beginTransaction(store, pool);
    assertThat(transaction.claim(createTransactionalClaim(corrupt)))
        .isInstanceOf(ClaimResult.Rejected.class);
    transaction.rollback();

    store.delete(corrupt);
    assertThat(store.claim(List.of(createLeasedClaim(corrupt)))).containsExactly(WON);
  }

  @Test
  void infiniteExpiryCountsAsNoExpiry() {
    assumeTrue(vendor == Vendor.POSTGRESQL);
    RecordId id = createUniqueId();
    store.claim(List.of(createLeasedClaim(id)));
    fixture.createJdbcTemplate().execute("UPDATE idempotency_record SET expires_at = 'infinity'");

    assertThat(findRecord(store, id).orElseThrow().expiresIn()).isNull();
  }

  @Test
  void claimOfRecordNewerThanSnapshotIsSerializationFailure() {
    assumeTrue(!vendor.isInnoDb(), "InnoDB reads the latest version of the row");
    for (int rowCount : new int[] {1, 2}) {
      OpenTransaction transaction =
          fixture.beginTransaction(store, pool, TRANSACTION_REPEATABLE_READ);
      transaction.query("SELECT count(*) FROM idempotency_record");
      List<RecordId> ids = createUniqueIds(rowCount);
      store.claim(createLeasedClaim(ids));

      assertSerializationFailure(() -> transaction.claim(createTransactionalClaim(ids)));
    }
  }

  @Test
  void completionAfterWriteSkewIsSerializationFailure() {
    assumeTrue(vendor == Vendor.POSTGRESQL);
    fixture.createJdbcTemplate().execute("CREATE TABLE seat (number INT)");
    OpenTransaction first = fixture.beginTransaction(store, pool, TRANSACTION_SERIALIZABLE);
    OpenTransaction second = fixture.beginTransaction(store, pool, TRANSACTION_SERIALIZABLE);
    Claim claim = createTransactionalClaim(createUniqueId());
    second.claim(claim);
    for (OpenTransaction transaction : List.of(first, second)) {
      transaction.execute("INSERT INTO seat SELECT count(*) FROM seat");
    }
    first.commit();

    assertSerializationFailure(() -> second.complete(createCompletion(claim, "seat")));
  }

  @Test
  void serializableTransactionsWithDistinctKeysDoNotConflict() {
    assumeTrue(vendor == Vendor.POSTGRESQL);
    store.claim(createLeasedClaim(createUniqueIds(60)));
    fixture.createJdbcTemplate().execute("ANALYZE idempotency_record");
    OpenTransaction first = fixture.beginTransaction(store, pool, TRANSACTION_SERIALIZABLE);
    OpenTransaction second = fixture.beginTransaction(store, pool, TRANSACTION_SERIALIZABLE);

    for (int rowCount : new int[] {1, 1, 3, 3}) {
      for (OpenTransaction transaction : List.of(first, second)) {
        List<Claim> claims = createTransactionalClaim(createUniqueIds(rowCount));
        assertThat(transaction.claim(claims)).containsOnly(WON);
        assertThat(transaction.complete(createCompletions(claims))).containsOnly(Ack.DONE);
      }
    }
    first.commit();
    second.commit();
  }

  @Test
  void completionOfRolledBackClaimIsLostAndLeavesNoRecord() {
    List<Claim> claims = createTransactionalClaim(createUniqueIds(3));
    OpenTransaction transaction = fixture.beginTransaction(store, pool);
    transaction.claim(claims.getLast());
    transaction.execute("SAVEPOINT application");
    transaction.claim(claims.subList(0, 2));
    transaction.execute("ROLLBACK TO SAVEPOINT application");

    assertThat(transaction.complete(createCompletion(claims.getFirst(), "x"))).isEqualTo(Ack.LOST);
    assertThat(transaction.complete(createCompletions(claims)))
        .containsExactly(Ack.LOST, Ack.LOST, Ack.DONE);
    transaction.commit();
    assertThat(store.find(claims.stream().map(Claim::id).toList()))
        .map(Optional::isPresent)
        .containsExactly(false, false, true);
  }

  @Test
  void listOfHeldRecordsOmitsLiveLeases() {
    RecordId held = createUniqueId();
    store.claim(
        createUniqueIds(200).stream()
            .map(id -> createClaim(id, RecordStatus.HELD, LONG_DURATION, null))
            .toList());
    store.claim(List.of(createClaim(held, RecordStatus.HELD, SHORT_DURATION, null)));
    await().until(() -> !findRecord(store, held).orElseThrow().leaseAlive());

    assertThat(store.list(held.operation(), true, 10)).containsExactly(held);
  }

  @Test
  void interruptedVirtualThreadCompletesItsCallsAndKeepsTheFlag() throws InterruptedException {
    RecordId locked = createUniqueId();
    fixture.beginTransaction(store, pool).claim(createTransactionalClaim(locked));
    TransactionTemplate template = new TransactionTemplate(new JdbcTransactionManager(pool));
    List<Object> results = new CopyOnWriteArrayList<>();

    Thread thread =
        Thread.startVirtualThread(() -> {
          template.executeWithoutResult(_ -> {
            Thread.currentThread().interrupt();
            try {
              results.addAll(
                  store.join().orElseThrow().claim(createTransactionalClaim(createUniqueIds(1))));
            } finally {
              results.add(Thread.interrupted());
            }
          });
          // The test thread interrupts this call while it waits for a connection or for the lock.
          results.addAll(store.claim(createLeasedClaim(List.of(locked, createUniqueId()))));
          results.add(Thread.interrupted());
        });
    while (thread.isAlive() && (results.size() < 2 || !isInLeasedClaim(thread))) {
      Thread.onSpinWait();
    }
    thread.interrupt();
    thread.join();

    assertThat(results).containsExactly(WON, true, LOCKED, WON, true);
  }

  private static boolean isInLeasedClaim(Thread thread) {
    return thread.getState() != Thread.State.RUNNABLE
        && Arrays.stream(thread.getStackTrace())
            .anyMatch(frame -> frame.getClassName().equals(JdbcStore.class.getName()));
  }

  private static void assertPermanent(ThrowingCallable call) {
    assertThatExceptionOfType(PermanentStoreException.class).isThrownBy(call);
  }

  private static void assertSerializationFailure(ThrowingCallable call) {
    assertThatExceptionOfType(TransactionAbortedException.class)
        .isThrownBy(call)
        .extracting(TransactionAbortedException::getSerializationFailure)
        .isInstanceOf(ConcurrencyFailureException.class);
  }
}
