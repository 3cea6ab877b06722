package dev.idempotency.internal.execution;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.engine.Engine;
import dev.idempotency.internal.request.IdempotentRequest;
import dev.idempotency.internal.transaction.CompletionStatus;
import dev.idempotency.memory.MemoryStore;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A method that reports partial progress, as a listener does with an index in its exception. */
class PartialBatchTest {

  private final ManualTransactionProvider transactions = new ManualTransactionProvider();
  private final Engine engine = Engine.builder(new MemoryStore(100, 1 << 20)).build();
  private final OperationExecutor executor =
      engine.getRegistry().createExecutor("count", void.class, _ -> {}, transactions);
  private final RuntimeException failure = new IllegalStateException();
  private final List<List<Integer>> deliveredIndexes = new ArrayList<>();

  @AfterEach
  void close() {
    engine.close();
  }

  @Test
  void recordsItemsProcessedBeforeFailure() throws Throwable {
    executeBatch(1, _ -> {});
    BatchInvocation batch = createBatch(4);

    assertThatThrownBy(
            () -> batch.execute(inner -> intercept(inner, batch, this::failAtSecondItem)))
        .isSameAs(failure);
    executeBatch(4, _ -> {});

    assertThat(batch.getPosition()).isEqualTo(2);
    assertThat(deliveredIndexes).containsExactly(List.of(0), List.of(1, 2, 3), List.of(2, 3));
  }

  @Test
  void repeatsRolledBackItemsBeforeThrowing() {
    BatchInvocation batch = createBatch(3);
    InvocationChain inOwnTransaction =
        inner -> {
          CompletionStatus status = CompletionStatus.ROLLED_BACK;
          transactions.begin();
          try {
            intercept(inner, batch, this::failAtSecondItem);
            status = CompletionStatus.COMMITTED;
            return null;
          } finally {
            transactions.complete(status);
          }
        };

    assertThatThrownBy(() -> batch.execute(inOwnTransaction)).isSameAs(failure);

    assertThat(batch.getPosition()).isEqualTo(1);
    assertThat(deliveredIndexes).containsExactly(List.of(0, 1, 2), List.of(0));
  }

  @Test
  void hasNoPositionInOuterTransaction() {
    transactions.begin();
    BatchInvocation batch = createBatch(3);

    assertThatThrownBy(
            () -> batch.execute(inner -> intercept(inner, batch, this::failAtSecondItem)))
        .isSameAs(failure);
    transactions.complete(CompletionStatus.ROLLED_BACK);

    assertThat(batch.getPosition()).isNegative();
  }

  @Test
  void redeliversUnprocessedItems() throws Throwable {
    executeBatch(4, batch -> batch.getExecution().setProcessedCount(3));
    executeBatch(6, batch -> batch.getExecution().markUnprocessed(1));
    executeBatch(6, _ -> {});

    assertThat(deliveredIndexes).containsExactly(List.of(0, 1, 2, 3), List.of(3, 4, 5), List.of(4));
  }

  private void failAtSecondItem(BatchInvocation batch) {
    if (batch.getExecution().getItemIndexes().size() > 1) {
      batch.getExecution().setProcessedCount(1);
      throw failure;
    }
  }

  private void executeBatch(int size, Consumer<BatchInvocation> method) throws Throwable {
    BatchInvocation batch = createBatch(size);
    batch.execute(inner -> intercept(inner, batch, method));
  }

  private Object intercept(
      InvocationChain.InnerInterceptor inner,
      BatchInvocation batch,
      Consumer<BatchInvocation> method)
      throws Throwable {
    return inner.intercept(() -> {
      deliveredIndexes.add(batch.getExecution().getItemIndexes());
      method.accept(batch);
      return null;
    });
  }

  private BatchInvocation createBatch(int size) {
    return executor.createBatch(
        size,
        i ->
            new IdempotentRequest(
                executor.getRequestFactory().createRecordId("", i),
                new byte[32],
                List::of,
                _ -> false));
  }
}
