package dev.idempotency.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.awaitility.Awaitility.await;

import dev.idempotency.Operation;
import dev.idempotency.StoreUnavailableException;
import dev.idempotency.memory.MemoryStore;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.SingleRecordStore;
import dev.idempotency.spi.StoredRecord;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BrokenBarrierException;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A request that is slow for one key delays no other key. */
class SlowRequestTest {

  private final ExecutorService threads = Executors.newCachedThreadPool();

  @AfterEach
  void stopThreads() {
    threads.shutdownNow();
  }

  @Test
  void largeOutcomesNeitherDelaySmallOnesNorTimeOutBehindEachOther() throws Exception {
    Semaphore largeResponses = new Semaphore(0);
    InterceptedStore store =
        new InterceptedStore() {
          @Override
          public List<Ack> complete(List<Completion> completions) {
            completions.stream()
                .filter(each -> each.outcome().length > 1000)
                .forEach(_ -> largeResponses.acquireUninterruptibly());
            return super.complete(completions);
          }
        };
    try (Engine engine = Engine.builder(store).storeTimeout(Duration.ofSeconds(1)).build()) {
      Operation<String> export = engine.operation("export", String.class);
      String large = "x".repeat(3 << 20);
      List<Future<String>> calls =
          IntStream.range(0, 24)
              .mapToObj(key -> threads.submit(() -> export.execute(key, 1, () -> large)))
              .toList();

      for (int index = 0; index < calls.size(); index++) {
        export.execute("small" + index, 1, () -> "small");
        assertThat(engine.operator().find("export", "", "small" + index).orElseThrow().status())
            .isEqualTo("COMPLETED");
        // Together these pauses exceed the store timeout.
        await().pollDelay(Duration.ofMillis(100)).until(largeResponses::hasQueuedThreads);
        largeResponses.release();
      }

      for (int key = 0; key < calls.size(); key++) {
        calls.get(key).get();
        assertThat(export.execute(key, 1, () -> "again")).hasSameSizeAs(large);
      }
    }
  }

  @Test
  void singleRecordStoreIsCalledConcurrently() throws Exception {
    CyclicBarrier allInProgress = new CyclicBarrier(32);
    MemoryStore records = new MemoryStore(1000, 1 << 20);
    SingleRecordStore store =
        new SingleRecordStore() {
          @Override
          protected ClaimResult claimRecord(Claim claim) {
            try {
              allInProgress.await(30, TimeUnit.SECONDS);
            } catch (InterruptedException | BrokenBarrierException | TimeoutException e) {
              throw new AssertionError(e);
            }
            if (claim.id().key().equals("item31")) {
              throw new IllegalStateException("timeout");
            }
            return records.claim(List.of(claim)).getFirst();
          }

          @Override
          protected Ack completeRecord(Completion completion) {
            return records.complete(List.of(completion)).getFirst();
          }

          @Override
          protected Ack renewLease(Claim claim) {
            return records.renew(List.of(claim)).getFirst();
          }

          @Override
          protected Optional<StoredRecord> findRecord(RecordId id) {
            return records.find(List.of(id)).getFirst();
          }

          @Override
          public List<RecordId> list(String operation, boolean heldOnly, int limit) {
            return records.list(operation, heldOnly, limit);
          }
        };
    try (Engine engine = Engine.builder(store).storeTimeout(Duration.ofMillis(100)).build()) {
      Operation<Void> count = engine.operation("count");
      for (Future<Void> call :
          IntStream.range(0, 32)
              .mapToObj(key -> threads.submit(() -> count.execute(key, 1, () -> null)))
              .toList()) {
        call.get();
      }

      List<String> items = IntStream.range(0, 32).mapToObj(index -> "item" + index).toList();
      List<String> executed = new ArrayList<>();
      assertThatExceptionOfType(StoreUnavailableException.class)
          .isThrownBy(() -> count.executeBatch(items, item -> item, executed::addAll))
          .satisfies(failure -> assertThat(failure.position()).hasValue(31));
      assertThat(executed).isEqualTo(items.subList(0, 31));
    }
  }
}
