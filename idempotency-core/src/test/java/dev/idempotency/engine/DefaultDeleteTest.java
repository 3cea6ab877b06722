package dev.idempotency.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.awaitility.Awaitility.await;

import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.IdempotencyStore;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

class DefaultDeleteTest {

  private static final RecordId ID = new RecordId("pay", "", "key");

  @Test
  void deletesAgainAfterTakeover() {
    IdempotencyStore store = createStoreWithFirstAck(Ack.LOST);

    store.delete(ID);

    await().until(() -> store.find(List.of(ID)).getFirst().isEmpty());
  }

  @Test
  void reportsUnconfirmedDeletion() {
    IdempotencyStore store = createStoreWithFirstAck(Ack.AGAIN);

    assertThatIllegalStateException()
        .isThrownBy(() -> store.delete(ID))
        .withMessageContaining("not confirmed");
    assertThat(store.find(List.of(ID)).getFirst()).isPresent();
  }

  private static IdempotencyStore createStoreWithFirstAck(Ack firstAck) {
    AtomicBoolean isFirst = new AtomicBoolean(true);
    IdempotencyStore store =
        new InterceptedStore() {
          @Override
          public List<Ack> complete(List<Completion> completions) {
            return isFirst.getAndSet(false) ? List.of(firstAck) : super.complete(completions);
          }
        };
    Duration lease = Duration.ofHours(1);
    store.claim(List.of(new Claim(ID, new byte[32], 1, RecordStatus.RUNNING, lease, lease, null)));
    return store;
  }
}
