package dev.idempotency.messaging;

import static dev.idempotency.messaging.JmsApplication.MAX_DELIVERY_ATTEMPTS;
import static dev.idempotency.messaging.ListenerApplication.awaitCondition;
import static dev.idempotency.messaging.ListenerApplication.countEffects;
import static dev.idempotency.messaging.ListenerApplication.createMessageBody;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.DuplicateRequestException;
import dev.idempotency.RequestMismatchException;
import dev.idempotency.messaging.JmsApplication.SessionMode;
import jakarta.jms.JMSConsumer;
import jakarta.jms.JMSContext;
import java.util.EnumSet;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.jms.core.JmsTemplate;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** The listener has {@code onDuplicate = REJECT}, and acknowledges its message in every mode. */
class JmsListenerTest {

  private static JmsApplication application;

  @BeforeAll
  static void start() throws Exception {
    application = new JmsApplication();
  }

  @AfterAll
  static void stop() {
    application.close();
  }

  private static void selectModes(SessionMode... modes) {
    application.reset();
    application.modes = List.of(modes);
  }

  @ParameterizedTest
  @EnumSource
  void duplicateIsAcknowledgedWithoutInvocation(SessionMode mode) {
    selectModes(mode);
    String body = createMessageBody();

    application.send(body, body, body);

    application.awaitSingleEffects(body);
    assertThat(application.handler.deliveries).hasSize(3);
    assertThat(application.handler.invocations).hasSize(1);
    assertThat(application.getFailures()).isEmpty();
  }

  @Test
  void duplicateIsRedeliveredWhileFirstCallRuns() {
    selectModes(SessionMode.DUPS_OK);
    String body = createMessageBody();
    CountDownLatch failureLatch = new CountDownLatch(1);
    application.handler.enqueueAction((_, _) -> {
      assertThat(failureLatch.await(2, TimeUnit.MINUTES)).isTrue();
      throw new IllegalStateException("The first call fails");
    });
    application.send(body);
    awaitCondition().until(() -> !application.handler.invocations.isEmpty());
    application.modes = List.copyOf(EnumSet.complementOf(EnumSet.of(SessionMode.DUPS_OK)));
    long deadLetterCount = application.countDeadLetters();

    try {
      application.send(body);
      application.awaitDeliveries(body, application.modes.size() * (MAX_DELIVERY_ATTEMPTS + 1));
      assertThat(application.countUnacknowledged()).isEqualTo(application.modes.size());
    } finally {
      failureLatch.countDown();
    }

    application.awaitSingleEffects(body);
    assertThat(application.countDeadLetters()).isEqualTo(deadLetterCount);
    assertThat(application.getFailures())
        .singleElement()
        .satisfies(failure -> assertThat(failure).hasRootCauseMessage("The first call fails"));
  }

  @Test
  void outageLosesNoMessageInAnyModeOrStoppedContainer() {
    selectModes(SessionMode.values());
    long deadLetterCount = application.countDeadLetters();
    List<String> bodies = application.modes.stream().map(_ -> createMessageBody()).toList();
    application.storeProxy.refuseConnections();
    application.storeProxy.closeConnections();

    String advised = createMessageBody();
    application.sendTo(application.channel + "-advised", advised);
    for (int i = 0; i < bodies.size(); i++) {
      application.sendTo(application.getQueue(application.modes.get(i)), bodies.get(i));
    }
    bodies.forEach(body -> application.awaitDeliveries(body, 2));
    CountDownLatch stopLatch = new CountDownLatch(1);
    application.getContainer(SessionMode.AUTO).stop(stopLatch::countDown);
    awaitCondition().until(() -> stopLatch.getCount() == 0);
    assertThat(application.countUnacknowledged()).isEqualTo(bodies.size());
    application.getContainer(SessionMode.AUTO).start();
    application.storeProxy.acceptConnections();

    application.awaitSingleEffects(bodies.toArray(String[]::new));
    application.awaitSingleEffects(advised);
    assertThat(application.countDeadLetters()).isEqualTo(deadLetterCount);
    assertThat(application.getFailures()).isEmpty();
  }

  @Test
  void lostConnectionDiscardsWhatListenerSentInTransactedSession() {
    selectModes(SessionMode.TRANSACTED);
    String body = createMessageBody();
    String output = application.channel + "-output";
    ScriptedMessageHandler.ListenerAction sendOutput =
        (bodies, acknowledger) -> {
          application.context.getBean(JmsTemplate.class).convertAndSend(output, body);
          application.handler.handleNormally(bodies, acknowledger);
        };
    application.handler.enqueueAction((bodies, acknowledger) -> {
      sendOutput.run(bodies, acknowledger);
      application.handler.execute("SELECT pg_terminate_backend(pg_backend_pid())");
    });
    application.handler.enqueueAction(sendOutput);

    application.send(body);

    application.awaitSingleEffects(body);
    awaitCondition().until(() -> ArtemisBroker.countUnacknowledged(output) > 0);
    assertThat(ArtemisBroker.countUnacknowledged(output)).isOne();
    assertThat(application.getFailures()).isEmpty();
  }

  @ParameterizedTest
  @EnumSource(names = {"CLIENT", "MANUAL", "TRANSACTED", "TRANSACTION_MANAGER"})
  void failedCommitDiscardsAcknowledgment(SessionMode mode) {
    selectModes(mode);
    String body = createMessageBody();
    application.handler.enqueueAction((bodies, acknowledger) -> {
      application.handler.handleNormally(bodies, acknowledger);
      TransactionSynchronizationManager.registerSynchronization(
          new TransactionSynchronization() {
            @Override
            public void beforeCommit(boolean readOnly) {
              throw new IllegalStateException("The commit fails");
            }
          });
    });

    application.send(body);

    application.awaitSingleEffects(body);
    assertThat(application.handler.invocations).hasSize(2);
    assertThat(application.getFailures()).hasSize(1);
  }

  @ParameterizedTest
  @EnumSource
  void rejectedMessageRollsBackAndIsNotRecorded(SessionMode mode) {
    selectModes(mode);
    String body = createMessageBody();
    application.handler.enqueueAction((_, acknowledger) -> {
      application.handler.insertEffect(body);
      acknowledger.nack(0);
    });

    application.send(body);

    application.awaitSingleEffects(body);
    assertThat(application.handler.invocations).hasSize(2);
    assertThat(application.getFailures()).isEmpty();
  }

  @ParameterizedTest
  @EnumSource(names = "TRANSACTION_MANAGER", mode = EnumSource.Mode.EXCLUDE)
  void mismatchReachesErrorHandlerAndFollowsAcknowledgeMode(SessionMode mode) {
    selectModes(mode);
    boolean automatic = mode.compareTo(SessionMode.CLIENT) < 0;
    long expectedDeadLetterCount = application.countDeadLetters() + (automatic ? 0 : 1);
    int expectedFailureCount = automatic ? 1 : MAX_DELIVERY_ATTEMPTS;
    String body = createMessageBody();

    application.send(body, body + "0");

    application.awaitSingleEffects(body);
    awaitCondition().until(() -> application.countDeadLetters() == expectedDeadLetterCount);
    awaitCondition().until(() -> application.getFailures().size() >= expectedFailureCount);
    assertThat(application.getFailures())
        .hasSize(expectedFailureCount)
        .allMatch(failure -> failure.getCause() instanceof RequestMismatchException);
  }

  @Test
  void repeatedConnectionLossReachesErrorHandler() {
    selectModes(SessionMode.AUTO);
    for (int i = 0; i < 5; i++) {
      application.handler.enqueueAction(
          (_, _) -> application.handler.execute("SELECT pg_terminate_backend(pg_backend_pid())"));
    }

    application.send(createMessageBody());

    awaitCondition().until(() -> !application.getFailures().isEmpty());
    application.awaitAcknowledged();
    assertThat(application.handler.invocations).hasSize(3);
  }

  @Test
  void identicalMessageOfAnotherTenantReachesErrorHandler() {
    selectModes(SessionMode.AUTO);
    String body = createMessageBody();
    for (String name : List.of("X_Tenant_Id", "xTenantId", "X_HYPHEN_Tenant_HYPHEN_Id")) {
      application.headers.clear();
      application.headers.put(name, "first");
      application.send(body);
    }
    application.awaitSingleEffects(body);
    assertThat(application.getFailures()).isEmpty();

    application.headers.replaceAll((_, _) -> "second");
    application.send(body);

    awaitCondition().until(() -> !application.getFailures().isEmpty());
    assertThat(application.getFailures().getFirst())
        .hasCauseInstanceOf(RequestMismatchException.class);
  }

  @Test
  void replyIsResentAndDirectCallIsRejected() {
    selectModes();
    String body = createMessageBody();

    application.sendTo(application.channel + "-requests", body);
    application.sendTo(application.channel + "-requests", body);

    try (JMSContext jms = ArtemisBroker.CONNECTION_FACTORY.createContext();
        JMSConsumer replies =
            jms.createConsumer(jms.createQueue(application.channel + "-replies"))) {
      Long first = replies.receiveBody(Long.class, 40_000);
      assertThat(replies.receiveBody(Long.class, 40_000)).isNotNull().isEqualTo(first);
    }
    assertThatThrownBy(() -> application.context.getBean(JmsApplication.Listener.class).reply(body))
        .isInstanceOf(DuplicateRequestException.class);
    assertThat(countEffects(body)).isOne();
  }
}
