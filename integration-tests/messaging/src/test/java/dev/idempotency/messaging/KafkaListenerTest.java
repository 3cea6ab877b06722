package dev.idempotency.messaging;

import static dev.idempotency.messaging.ListenerApplication.awaitCondition;
import static dev.idempotency.messaging.ListenerApplication.countEffects;
import static dev.idempotency.messaging.ListenerApplication.createMessageBody;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.kafka.listener.BatchListenerFailedException;

class KafkaListenerTest extends ListenerContract {

  @Override
  ListenerApplication start(ListenerMode listenerMode, String... properties) {
    String mode = listenerMode.isManual() ? "manual_immediate" : "batch";
    return new KafkaApplication(
        List.of(
            KafkaApplication.DeadLetterConfiguration.class,
            listenerMode.isBatch()
                ? KafkaApplication.BatchListener.class
                : KafkaApplication.SingleListener.class),
        Stream.concat(Stream.of("spring.kafka.listener.ack-mode=" + mode), Stream.of(properties))
            .toArray(String[]::new));
  }

  @ParameterizedTest
  @EnumSource(names = {"SINGLE_MANUAL", "BATCH_MANUAL"})
  void offsetIsCommittedAfterTransaction(ListenerMode listenerMode) {
    ListenerApplication application = getApplication(listenerMode);
    String body = createMessageBody();
    AtomicLong unacknowledgedCount = new AtomicLong(-1);
    application.handler.enqueueAction((bodies, acknowledger) -> {
      application.handler.handleNormally(bodies, acknowledger);
      unacknowledgedCount.set(application.countUnacknowledged());
    });

    application.send(body);

    application.awaitSingleEffects(body);
    assertThat(unacknowledgedCount).hasValue(1);
  }

  @Test
  void nackIndexRefersToDeduplicatedList() {
    ListenerApplication application = getApplication(ListenerMode.BATCH_MANUAL);
    String a = createMessageBody();
    String b = createMessageBody();
    String c = createMessageBody();
    AtomicLong unacknowledgedCount = new AtomicLong(-1);
    application.handler.enqueueAction((_, acknowledger) -> {
      application.handler.insertEffect(a);
      acknowledger.nack(1);
    });
    application.handler.enqueueAction(application.handler::handleNormally);
    application.handler.enqueueAction((bodies, acknowledger) -> {
      unacknowledgedCount.set(application.countUnacknowledged());
      application.handler.handleNormally(bodies, acknowledger);
    });

    application.send(a, a, a, b, c);

    application.awaitSingleEffects(a, b, c);
    assertThat(application.handler.invocations)
        .containsExactly(List.of(a, b, c), List.of(a), List.of(b, c));
    assertThat(unacknowledgedCount).hasValue(2);
  }

  @Test
  void nackRollsBackTransactionOfContainer() {
    try (ListenerApplication application =
        start(ListenerMode.BATCH_MANUAL, "container-transactions=true")) {
      assertNackRollsBack(application);
      assertItemsBeforeNackTakeEffectOnce(application);
    }
  }

  @Test
  void repeatedConnectionLossInBatchReachesErrorHandler() {
    assertRepeatedConnectionLossReachesErrorHandler(getApplication(ListenerMode.BATCH_AUTO));
  }

  @Test
  void partialAcknowledgmentIndexRefersToDeduplicatedList() {
    ListenerApplication application = getApplication(ListenerMode.BATCH_MANUAL);
    String a = createMessageBody();
    String b = createMessageBody();
    application.handler.enqueueAction((_, acknowledger) -> acknowledger.ack(1));

    application.send(a, a, b, createMessageBody());

    awaitCondition()
        .until(() ->
            !application.handler.invocations.isEmpty() && application.countUnacknowledged() == 1);
    application.send(a);
    application.awaitAcknowledged();
  }

  @ParameterizedTest
  @EnumSource(names = {"BATCH_AUTO", "BATCH_MANUAL"})
  void mismatchDeadLettersOnlyMismatchedRecord(ListenerMode listenerMode) {
    ListenerApplication application = getApplication(listenerMode);
    String a = createMessageBody();
    String b = createMessageBody();

    application.send(a, a, a + "0", b);

    application.awaitSingleEffects(a, b);
    assertThat(application.getDeadLetters()).containsExactly(a + "0");
  }

  @Test
  void invalidFailedIndexFailsEntireBatch() {
    ListenerApplication application = getApplication(ListenerMode.BATCH_AUTO);
    String a = createMessageBody();
    String b = createMessageBody();
    application.handler.enqueueAction((_, _) -> {
      application.handler.insertEffect(a);
      throw new BatchListenerFailedException("Out of range", 7);
    });

    application.send(a, b);

    application.awaitAcknowledged();
    assertThat(countEffects(a)).isZero();
    assertThat(application.getDeadLetters()).containsExactly(a, b);
  }

  @Test
  void batchItemsHashTenantHeaders() {
    assertMessageOfAnotherTenantIsDeadLettered(getApplication(ListenerMode.BATCH_AUTO));
    assertEachItemHasTenantOfItsMessage(getApplication(ListenerMode.BATCH_MANUAL));
  }
}
