package dev.idempotency.torture;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class KillTest {

  private static final int UNBOUNDED_MILLIS = Integer.MAX_VALUE;

  private final Transfer retried = new Transfer(1, Guarantee.RETRY, 1, 2, 100);
  private final Transfer held = new Transfer(2, Guarantee.HOLD, 1, 2, 100);
  private final AtomicLong callCount = new AtomicLong();

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB", "POSTGRESQL", "REDIS"})
  void claimOfKilledWorkerIsRetriedOrHeldAfterLeaseExpires(
      StoreVariant variant, @TempDir Path logDirectory) {
    try (ServerGroup servers = new ServerGroup(variant);
        Worker killedWorker = new Worker(0, servers, variant.store, logDirectory);
        Worker otherWorker = new Worker(1, servers, variant.store, logDirectory)) {
      Worker.start(Map.of(killedWorker, WorkerClock.UNSKEWED, otherWorker, WorkerClock.UNSKEWED));
      // Warm-up: the first calls of a new JVM can take longer than the lease.
      for (Worker worker : List.of(killedWorker, otherWorker)) {
        awaitFinalResult(worker, new Transfer(3, Guarantee.RETRY, 1, 2, 100));
      }
      for (Transfer transfer : List.of(retried, held)) {
        var _ =
            killedWorker.send(
                new TransferCommand(
                    callCount.incrementAndGet(), transfer, 0, UNBOUNDED_MILLIS, false));
        Timeouts.waitUntil(
            "the ledger has the transfer", () -> !readAttempts(servers, transfer).isEmpty());
      }
      assertThat(send(otherWorker, retried).join()).isEqualTo(CallResult.IN_PROGRESS);

      killedWorker.kill();

      assertThat(List.of(send(otherWorker, retried), send(otherWorker, held)))
          .extracting(CompletableFuture::join)
          .containsOnly(CallResult.IN_PROGRESS);
      assertThat(awaitFinalResult(otherWorker, retried).receipt())
          .extracting(TransferReceipt::attempt)
          .isEqualTo(2);
      assertThat(readAttempts(servers, retried)).containsExactlyInAnyOrder(1, 2);
      assertThat(awaitFinalResult(otherWorker, held)).isEqualTo(CallResult.UNKNOWN);
      assertThat(readAttempts(servers, held)).containsExactly(1);
    }
  }

  private CompletableFuture<CallResult> send(Worker worker, Transfer transfer) {
    return worker
        .send(new TransferCommand(callCount.incrementAndGet(), transfer, 0, 0, false))
        .thenApply(CallRecord::result);
  }

  private CallResult awaitFinalResult(Worker worker, Transfer transfer) {
    return await()
        .atMost(Timeouts.PROGRESS_TIMEOUT)
        .until(() -> send(worker, transfer).join(), CallResult::isFinal);
  }

  private static List<Integer> readAttempts(ServerGroup servers, Transfer transfer) {
    return servers.ledger.read().stream()
        .filter(posting -> posting.transfer() == transfer.id() && posting.cents() > 0)
        .map(Posting::attempt)
        .toList();
  }
}
