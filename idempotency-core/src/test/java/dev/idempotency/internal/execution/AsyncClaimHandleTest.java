package dev.idempotency.internal.execution;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.IdempotencyContext;
import dev.idempotency.RequestInProgressException;
import dev.idempotency.ResultUnavailableException;
import dev.idempotency.engine.Engine;
import dev.idempotency.internal.request.IdempotentRequest;
import dev.idempotency.internal.transaction.CompletionStatus;
import dev.idempotency.memory.MemoryStore;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class AsyncClaimHandleTest {

  private final ManualTransactionProvider transactions = new ManualTransactionProvider();
  private final Engine engine = Engine.builder(new MemoryStore(100, 1 << 20)).build();
  private final OperationExecutor executor =
      engine
          .getRegistry()
          .createExecutor(
              "later", String.class, options -> options.maxWait(Duration.ZERO), transactions);
  private final IdempotentRequest request =
      new IdempotentRequest(
          executor.getRequestFactory().createRecordId("", "k"), new byte[32], List::of, _ -> false);

  @AfterEach
  void close() {
    engine.close();
  }

  @Test
  void keyIsClaimedUntilHandleEndsOnce() throws Throwable {
    ClaimHandle handle = acquireAndInvoke();
    assertInProgress();

    CompletableFuture.runAsync(() -> handle.onResult("done")).get();
    handle.release();

    assertThat(executor.acquire(request)).isEqualTo(new AcquireResult.Replayed("done"));
  }

  @Test
  void errorAndReleaseFreeKeyButCompletionWithoutResultDoesNot() throws Throwable {
    acquireAndInvoke().onError(new IllegalStateException());
    acquireAndInvoke().release();
    acquireAndInvoke().completeWithoutResult();

    assertThatThrownBy(() -> executor.acquire(request))
        .isInstanceOf(ResultUnavailableException.class);
  }

  @Test
  void resultIsRecordedAfterTransactionCompletes() throws Throwable {
    transactions.begin();
    acquireAndInvoke().onResult("rolled back");
    assertInProgress();
    transactions.complete(CompletionStatus.ROLLED_BACK);

    transactions.begin();
    ClaimHandle handle = acquireAndInvoke();
    transactions.complete(CompletionStatus.COMMITTED);
    assertInProgress();
    handle.onResult("committed");

    assertThat(executor.acquire(request)).isEqualTo(new AcquireResult.Replayed("committed"));
  }

  @Test
  void endedHandleDoesNotInvokeMethod() throws Throwable {
    ClaimHandle handle = ((AcquireResult.Acquired) executor.acquire(request)).handle();
    handle.onError(new TimeoutException());

    assertThatThrownBy(() -> handle.invoke(() -> "ran")).isInstanceOf(CancellationException.class);
    acquireAndInvoke().release();
  }

  private ClaimHandle acquireAndInvoke() throws Throwable {
    ClaimHandle handle = ((AcquireResult.Acquired) executor.acquire(request)).handle();
    assertThat(handle.invoke(() -> IdempotencyContext.current().key())).isEqualTo("k");
    return handle;
  }

  private void acquireOrThrow() {
    try {
      executor.acquire(request);
    } catch (Throwable e) {
      throw new CompletionException(e);
    }
  }

  /** From another thread, since a duplicate in the same transaction replays. */
  private void assertInProgress() {
    assertThatThrownBy(() -> CompletableFuture.runAsync(this::acquireOrThrow).join())
        .cause()
        .isInstanceOf(RequestInProgressException.class);
  }
}
