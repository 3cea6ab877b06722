package dev.idempotency.messaging;

import static dev.idempotency.messaging.ListenerApplication.createMessageBody;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class RabbitListenerTest extends ListenerContract {

  private static final String SIMPLE = "spring.rabbitmq.listener.simple.";

  @Override
  ListenerApplication start(ListenerMode listenerMode, String... properties) {
    List<String> allProperties = new ArrayList<>(List.of(properties));
    allProperties.add("reject-on-error=true");
    allProperties.add(SIMPLE + "default-requeue-rejected=false");
    allProperties.add(SIMPLE + "retry.enabled=true");
    allProperties.add(SIMPLE + "retry.max-attempts=1"); // Spring Boot 3
    allProperties.add(SIMPLE + "retry.max-retries=0");
    return startApplication(listenerMode, allProperties.toArray(String[]::new));
  }

  static ListenerApplication startApplication(ListenerMode listenerMode, String... properties) {
    List<String> allProperties = new ArrayList<>();
    allProperties.add("manual=" + listenerMode.isManual());
    allProperties.add(SIMPLE + "acknowledge-mode=" + (listenerMode.isManual() ? "manual" : "auto"));
    if (listenerMode.isBatch()) {
      allProperties.add(SIMPLE + "consumer-batch-enabled=true");
      allProperties.add(SIMPLE + "batch-size=10");
    }
    allProperties.addAll(List.of(properties));
    return new RabbitApplication(
        List.of(
            RabbitApplication.ContainerConfiguration.class,
            listenerMode.isBatch()
                ? RabbitApplication.BatchListener.class
                : RabbitApplication.SingleListener.class),
        allProperties.toArray(String[]::new));
  }

  @ParameterizedTest
  @EnumSource(names = {"SINGLE_MANUAL", "BATCH_MANUAL"})
  void basicRejectRollsBackOnlyRejectedMessage(ListenerMode listenerMode) {
    ListenerApplication application = getApplication(listenerMode);
    String rejected = createMessageBody();
    String accepted = createMessageBody();
    application.handler.enqueueAction((bodies, acknowledger) -> {
      bodies.forEach(application.handler::insertEffect);
      acknowledger.reject(0);
      if (listenerMode.isBatch()) {
        acknowledger.ack(1);
      }
    });

    application.send(rejected, accepted);

    application.awaitSingleEffects(accepted);
    assertThat(ListenerApplication.countEffects(rejected)).isZero();
    assertThat(application.getDeadLetters()).containsExactly(rejected);
  }

  @Test
  void nackOfOneMessageRecordsOtherMessages() {
    ListenerApplication application = getApplication(ListenerMode.BATCH_MANUAL);
    String[] sent = {createMessageBody(), createMessageBody(), createMessageBody()};
    application.handler.enqueueAction((bodies, acknowledger) -> {
      for (int i = 0; i < bodies.size(); i++) {
        if (bodies.get(i).equals(sent[1])) {
          acknowledger.nack(i);
        } else {
          application.handler.insertEffect(bodies.get(i));
          acknowledger.ack(i);
        }
      }
    });
    application.send(sent);
    application.awaitSingleEffects(sent);

    application.handler.reset();
    application.send(sent);

    application.awaitDeliveries(sent[2], 1);
    application.awaitSingleEffects(sent);
    assertThat(application.handler.invocations).isEmpty();
  }
}
