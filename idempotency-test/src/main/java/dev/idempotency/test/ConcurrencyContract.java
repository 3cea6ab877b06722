package dev.idempotency.test;

import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoredRecord;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

/** Tests that each item is atomic under concurrent access. */
abstract class ConcurrencyContract extends DataContract {

  private static final int THREAD_COUNT = 6;
  private static final int ROUND_COUNT = 20;

  @Test
  void oneConcurrentClaimWinsNewKey() throws Exception {
    for (int round = 0; round < ROUND_COUNT; round++) {
      assertOneWinnerPerKey(List.of(createUniqueId()), FIRST_ATTEMPT);
    }
  }

  @Test
  void oneConcurrentClaimTakesOverExpiredLease() throws Exception {
    for (Claim expired : createExpiredClaims(ROUND_COUNT)) {
      assertOneWinnerPerKey(List.of(expired.id()), TAKEOVER);
    }
  }

  @Test
  void oneConcurrentClaimTakesOverReleasedRecord() throws Exception {
    for (int round = 0; round < ROUND_COUNT; round++) {
      assertOneWinnerPerKey(
          List.of(createCompletedClaim(RecordStatus.RELEASED, "").id()), SECOND_ATTEMPT);
    }
  }

  @Test
  void oneConcurrentClaimWinsExpiredKey() throws Exception {
    List<Claim> claims =
        createUniqueClaims(ROUND_COUNT).stream()
            .map(claim -> withLeaseAndTtl(claim, SHORT_DURATION, SHORT_DURATION))
            .toList();
    assertThat(claimAll(claims)).containsOnly(FIRST_ATTEMPT);
    for (Claim expired : claims) {
      awaitRecordExpiry(expired.id());
      assertOneWinnerPerKey(List.of(expired.id()), FIRST_ATTEMPT);
    }
  }

  @Test
  void overlappingListsInAnyOrderHaveOneWinnerForEachKey() throws Exception {
    for (int round = 0; round < 3; round++) {
      assertOneWinnerPerKey(createUniqueClaims(50).stream().map(Claim::id).toList(), FIRST_ATTEMPT);
      assertOneWinnerPerKey(createExpiredClaims(50).stream().map(Claim::id).toList(), TAKEOVER);
    }
  }

  @Test
  void takeoverAndCompletionNeverBothSucceed() throws Exception {
    for (Claim expiredClaim : createExpiredClaims(2 * ROUND_COUNT)) {
      StoredRecord record =
          raceTakeover(expiredClaim, () -> complete(createCompletion(expiredClaim, LONG_DURATION)));

      boolean completed = record.owner() == expiredClaim.owner();
      assertThat(record.status())
          .isEqualTo(completed ? RecordStatus.COMPLETED : RecordStatus.RUNNING);
      assertThat(record.outcome()).hasSize(completed ? 1 : 0);
    }
  }

  @Test
  void takeoverAndRenewalNeverBothSucceed() throws Exception {
    for (Claim expiredClaim : createExpiredClaims(2 * ROUND_COUNT)) {
      StoredRecord record =
          raceTakeover(
              expiredClaim,
              () -> renew(withLeaseAndTtl(expiredClaim, LONG_DURATION, LONG_DURATION)));

      assertThat(record.leaseAlive()).isTrue();
    }
  }

  @Test
  void concurrentRenewalNeverRevertsCompletion() throws Exception {
    for (int round = 0; round < 5; round++) {
      List<Claim> claims = createUniqueClaims(20);
      assertThat(claimAll(claims)).containsOnly(FIRST_ATTEMPT);
      List<Completion> completions =
          shuffleCopy(claims, round).stream()
              .map(claim -> createCompletion(claim, LONG_DURATION))
              .toList();

      runConcurrently(
          List.of(
              () -> renewAll(claims),
              () -> assertThat(completeAll(completions)).containsOnly(Ack.DONE)));

      assertThat(store().find(claims.stream().map(Claim::id).toList()))
          .map(Optional::orElseThrow)
          .allMatch(record -> record.status() == RecordStatus.COMPLETED && !record.leaseAlive())
          .allMatch(record -> record.outcome().length == 1);
    }
  }

  /**
   * Runs {@code write} concurrently with a takeover, asserts that one wins, and returns the record.
   */
  private StoredRecord raceTakeover(Claim expiredClaim, Supplier<Ack> write) throws Exception {
    Claim takeover = createRunningClaim(expiredClaim.id());
    CompletableFuture<Ack> ack = new CompletableFuture<>();
    CompletableFuture<ClaimResult> result = new CompletableFuture<>();
    runConcurrently(
        List.of(() -> ack.complete(write.get()), () -> result.complete(claim(takeover))));

    StoredRecord record = getRecord(expiredClaim.id());
    if (ack.join() == Ack.DONE) {
      assertSameRecord(getFoundRecord(result.join()), record);
      assertThat(record.owner()).isEqualTo(expiredClaim.owner());
    } else {
      assertThat(result.join()).isEqualTo(TAKEOVER);
      assertThat(record.owner()).isEqualTo(takeover.owner());
    }
    return record;
  }

  private void assertOneWinnerPerKey(List<RecordId> ids, ClaimResult expectedWin) throws Exception {
    Map<Claim, ClaimResult> results = new ConcurrentHashMap<>();
    List<Runnable> tasks = new ArrayList<>();
    for (int seed = 0; seed < THREAD_COUNT; seed++) {
      List<Claim> claims =
          shuffleCopy(ids, seed).stream().map(StoreContractSupport::createRunningClaim).toList();
      tasks.add(() -> {
        Iterator<ClaimResult> resultIterator = claimAll(claims).iterator();
        claims.forEach(claim -> results.put(claim, resultIterator.next()));
      });
    }
    runConcurrently(tasks);

    List<Optional<StoredRecord>> records = store().find(ids);
    results.forEach((claim, result) -> {
      StoredRecord record = records.get(ids.indexOf(claim.id())).orElseThrow();
      if (record.owner() == claim.owner()) {
        assertThat(result).isEqualTo(expectedWin);
      } else {
        assertSameRecord(getFoundRecord(result), record);
      }
    });
    assertThat(results.values()).filteredOn(expectedWin::equals).hasSameSizeAs(ids);
  }

  private List<Claim> createExpiredClaims(int count) {
    List<Claim> claims =
        createUniqueClaims(count).stream()
            .map(claim -> withLeaseAndTtl(claim, SHORT_DURATION, LONG_DURATION))
            .toList();
    assertThat(claimAll(claims)).containsOnly(FIRST_ATTEMPT);
    claims.forEach(claim -> awaitLeaseExpiry(claim.id()));
    return claims;
  }

  private static <T> List<T> shuffleCopy(List<T> items, int seed) {
    List<T> copy = new ArrayList<>(items);
    Collections.shuffle(copy, new Random(seed));
    return copy;
  }

  private static void runConcurrently(List<Runnable> tasks) throws Exception {
    CyclicBarrier barrier = new CyclicBarrier(tasks.size());
    ExecutorService executor = Executors.newFixedThreadPool(tasks.size());
    try {
      List<Future<?>> futures = new ArrayList<>();
      for (Runnable task : tasks) {
        futures.add(
            executor.submit(() -> {
              barrier.await();
              task.run();
              return null;
            }));
      }
      for (Future<?> task : futures) {
        task.get(TIMEOUT.toSeconds(), TimeUnit.SECONDS);
      }
    } finally {
      executor.shutdownNow();
    }
  }
}
