package dev.idempotency.messaging;

import static dev.idempotency.messaging.ListenerApplication.awaitCondition;
import static dev.idempotency.messaging.ListenerApplication.createMessageBody;
import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.RequestInProgressException;
import dev.idempotency.messaging.ListenerContract.ListenerMode;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.amqp.AmqpRejectAndDontRequeueException;
import org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer;
import org.springframework.amqp.rabbit.listener.RabbitListenerEndpointRegistry;

/** Redelivery with different container types and acknowledge modes. */
class RabbitErrorHandlingTest {

  private static final String LISTENER = "spring.rabbitmq.listener.";

  @ParameterizedTest
  @CsvSource({"simple,auto", "simple,none", "direct,auto", "direct,manual"})
  void messageIsRedeliveredInEachContainerType(String type, String mode) {
    try (ListenerApplication application =
        RabbitListenerTest.startApplication(
            ListenerMode.SINGLE_AUTO,
            LISTENER + "type=" + type,
            LISTENER + type + ".acknowledge-mode=" + mode,
            LISTENER + "direct.default-requeue-rejected=false",
            "manual=" + mode.equals("manual"))) {
      String body = createMessageBody();
      application.handler.enqueueAction((bodies, acknowledger) -> {
        application.handler.handleNormally(bodies, acknowledger);
        throw new RequestInProgressException("A nested call is in progress");
      });

      application.send(body, body);

      application.awaitDeliveries(body, 3);
      application.awaitSingleEffects(body);
      assertThat(application.getDeadLetters()).isEmpty();
    }
  }

  @Test
  void redeliveryBypassesErrorHandlerThatIsSetAfterRegistration() {
    try (ListenerApplication application =
        RabbitListenerTest.startApplication(ListenerMode.SINGLE_AUTO)) {
      var container =
          (AbstractMessageListenerContainer)
              application
                  .context
                  .getBean(RabbitListenerEndpointRegistry.class)
                  .getListenerContainers()
                  .iterator()
                  .next();
      container.setErrorHandler(_ -> {
        throw new AmqpRejectAndDontRequeueException("Rejected by the error handler");
      });
      String body = createMessageBody();
      application.handler.enqueueAction((_, _) -> {
        throw new RequestInProgressException("A nested call is in progress");
      });

      application.send(body);
      awaitCondition()
          .until(() ->
              ListenerApplication.countEffects(body) > 0
                  || !application.getDeadLetters().isEmpty());
      assertThat(application.getDeadLetters()).isEmpty();
      application.send(body + "0");

      awaitCondition().until(() -> application.getDeadLetters().contains(body + "0"));
      application.awaitSingleEffects(body);
    }
  }

  @Test
  void rolledBackAcknowledgmentRequeuesMessage() {
    try (ListenerApplication application =
        RabbitListenerTest.startApplication(ListenerMode.SINGLE_MANUAL)) {
      String body = createMessageBody();
      application.handler.enqueueAction((bodies, acknowledger) -> {
        application.handler.handleNormally(bodies, acknowledger);
        throw new IllegalStateException("Failure after the acknowledgment");
      });

      application.send(body);

      application.awaitSingleEffects(body);
    }
  }

  @Test
  void repeatedConnectionLossInBatchReachesErrorHandler() {
    try (ListenerApplication application =
        RabbitListenerTest.startApplication(
            ListenerMode.BATCH_AUTO, LISTENER + "simple.default-requeue-rejected=false")) {
      ListenerContract.assertRepeatedConnectionLossReachesErrorHandler(application);
    }
  }

  @Test
  void mismatchInManualModeDeadLettersOnlyMismatchedMessage() {
    try (ListenerApplication application =
        RabbitListenerTest.startApplication(
            ListenerMode.BATCH_MANUAL, LISTENER + "simple.default-requeue-rejected=false")) {
      String a = createMessageBody();
      String b = createMessageBody();

      application.send(a, a, a + "0", b);

      application.awaitSingleEffects(a, b);
      awaitCondition()
          .untilAsserted(() -> assertThat(application.getDeadLetters()).containsExactly(a + "0"));
    }
  }

  @Test
  void batchItemsHashTenantHeaders() {
    try (ListenerApplication application =
        RabbitListenerTest.startApplication(
            ListenerMode.BATCH_MANUAL, LISTENER + "simple.default-requeue-rejected=false")) {
      ListenerContract.assertMessageOfAnotherTenantIsDeadLettered(application);
      application.reset();
      ListenerContract.assertEachItemHasTenantOfItsMessage(application);
    }
  }
}
