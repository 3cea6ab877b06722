package dev.idempotency.messaging;

import static dev.idempotency.messaging.ListenerApplication.awaitCondition;
import static dev.idempotency.messaging.ListenerApplication.createMessageBody;
import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.RequestInProgressException;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Primary;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.kafka.config.KafkaListenerEndpointRegistry;
import org.springframework.kafka.listener.AbstractMessageListenerContainer;
import org.springframework.kafka.listener.BatchListenerFailedException;

/** Redelivery with different error handling configurations of a Kafka container. */
class KafkaErrorHandlingTest {

  private static final String SUPPRESSING_ERROR_HANDLER =
      "listener-error-handler=suppressingErrorHandler";

  /** Makes the next {@code count} invocations throw as if a nested call were in progress. */
  private static void enqueueInProgressFailures(ListenerApplication application, int count) {
    for (int i = 0; i < count; i++) {
      application.handler.enqueueAction((bodies, acknowledger) -> {
        application.handler.handleNormally(bodies, acknowledger);
        throw new RequestInProgressException("A nested call is in progress");
      });
    }
  }

  @Test
  void redeliveryIgnoresAttemptLimitOfDefaultErrorHandler() {
    try (ListenerApplication application =
        new KafkaApplication(List.of(KafkaApplication.SingleListener.class))) {
      String body = createMessageBody();
      enqueueInProgressFailures(application, 10);

      application.send(body);

      application.awaitSingleEffects(body);
    }
  }

  @Test
  void redeliveryIgnoresAttemptLimitOfTransactionalContainer() {
    try (ListenerApplication application =
        new KafkaApplication(
            List.of(KafkaApplication.SingleListener.class, JdbcTransactionConfiguration.class),
            "spring.kafka.producer.transaction-id-prefix=" + UUID.randomUUID())) {
      String body = createMessageBody();
      enqueueInProgressFailures(application, 10);

      application.send(body);

      application.awaitSingleEffects(body);
    }
  }

  static class JdbcTransactionConfiguration {

    @Bean
    @Primary
    JdbcTransactionManager transactionManager(DataSource source) {
      return new JdbcTransactionManager(source);
    }
  }

  @Test
  void redeliveryBypassesErrorHandlerThatIsSetAfterRegistration() {
    try (ListenerApplication application =
        new KafkaApplication(
            List.of(KafkaApplication.SingleListener.class),
            "spring.kafka.listener.auto-startup=false")) {
      var container =
          (AbstractMessageListenerContainer<?, ?>)
              application
                  .context
                  .getBean(KafkaListenerEndpointRegistry.class)
                  .getListenerContainers()
                  .iterator()
                  .next();
      container.setCommonErrorHandler(
          new KafkaApplication.DeadLetterConfiguration().errorHandler(application.handler, 0));
      container.start();
      String body = createMessageBody();
      enqueueInProgressFailures(application, 1);

      application.send(body, body + "0");

      application.awaitAcknowledged();
      assertThat(application.getDeadLetters()).containsExactly(body + "0");
      application.awaitSingleEffects(body);
    }
  }

  @Test
  void redeliveryBypassesRetryTopics() {
    try (ListenerApplication application =
        new KafkaApplication(List.of(KafkaApplication.RetryTopicListener.class))) {
      String body = createMessageBody();
      enqueueInProgressFailures(application, 1);

      application.send(body);

      awaitCondition().until(() -> ListenerApplication.countEffects(body) == 1);
    }
  }

  @Test
  void rollbackDiscardsConsumerCommit() {
    try (ListenerApplication application =
        new KafkaApplication(
            List.of(
                KafkaApplication.DeadLetterConfiguration.class,
                KafkaApplication.ClassLevelListener.class))) {
      String body = createMessageBody();
      AtomicLong unacknowledgedCount = new AtomicLong(-1);
      enqueueInProgressFailures(application, 1);
      application.handler.enqueueAction((bodies, acknowledger) -> {
        unacknowledgedCount.set(application.countUnacknowledged());
        application.handler.handleNormally(bodies, acknowledger);
      });

      application.send(body);

      application.awaitSingleEffects(body);
      assertThat(unacknowledgedCount).hasValue(1);
    }
  }

  @Test
  void redeliveryBypassesListenerErrorHandler() {
    try (ListenerApplication application =
        new KafkaApplication(
            List.of(
                KafkaApplication.DeadLetterConfiguration.class,
                KafkaApplication.SingleListener.class),
            SUPPRESSING_ERROR_HANDLER,
            "spring.kafka.listener.ack-mode=record")) {
      String body = createMessageBody();
      enqueueInProgressFailures(application, 1);

      application.send(body);

      application.awaitSingleEffects(body);
      assertThat(application.getDeadLetters()).isEmpty();
    }
  }

  @Test
  void recordsAfterSuppressedFailureAreRedelivered() {
    try (ListenerApplication application =
        new KafkaApplication(
            List.of(
                KafkaApplication.DeadLetterConfiguration.class,
                KafkaApplication.PayloadBatchListener.class),
            SUPPRESSING_ERROR_HANDLER)) {
      String a = createMessageBody();
      String b = createMessageBody();

      application.send(a, a + "0", b);

      application.awaitSingleEffects(a, b);
      assertThat(application.getDeadLetters()).containsExactly("suppressed");
    }
  }

  @Test
  void redeliveryAbortsBatchRetryLoop() {
    try (ListenerApplication application =
        new KafkaApplication(
            List.of(
                KafkaApplication.DeadLetterConfiguration.class,
                KafkaApplication.BatchListener.class),
            "retries=1",
            "spring.kafka.listener.ack-mode=manual")) {
      String body = createMessageBody();
      application.handler.enqueueAction((_, _) -> {
        throw new IllegalStateException("Retryable failure");
      });
      enqueueInProgressFailures(application, 1);

      application.send(body);

      application.awaitSingleEffects(body);
      assertThat(application.getDeadLetters()).isEmpty();
    }
  }

  @Test
  void failedIndexMapsToRecordDespiteDuplicatesAndFilter() {
    try (ListenerApplication application =
        new KafkaApplication(
            List.of(
                KafkaApplication.DeadLetterConfiguration.class,
                KafkaApplication.PayloadBatchListener.class))) {
      String a = createMessageBody();
      String bad = createMessageBody();
      String c = createMessageBody();
      application.handler.enqueueAction((bodies, _) -> {
        application.handler.insertEffect(a);
        throw new BatchListenerFailedException("Bad", bodies.indexOf(bad));
      });

      application.send("filtered:0", a, a, bad, c);

      application.awaitSingleEffects(a, c);
      awaitCondition()
          .untilAsserted(() -> assertThat(application.getDeadLetters()).containsExactly(bad));
      assertThat(application.handler.invocations)
          .containsExactly(List.of(a, bad, c), List.of(a), List.of(c));
    }
  }
}
