package dev.idempotency.messaging;

import static dev.idempotency.messaging.ListenerApplication.awaitCondition;
import static dev.idempotency.messaging.ListenerApplication.countEffects;
import static dev.idempotency.messaging.ListenerApplication.createMessageBody;
import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.messaging.RocketMqApplication.ConsumerMode;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.util.function.ThrowingSupplier;

/** The listeners have {@code onDuplicate = REJECT}. */
class RocketMqListenerTest {

  private static RocketMqApplication application;

  @BeforeAll
  static void start() {
    application = new RocketMqApplication();
  }

  @AfterAll
  static void stop() {
    application.close();
  }

  private static void selectModes(ConsumerMode... modes) {
    application.reset();
    application.topics = Stream.of(modes).map(ConsumerMode::name).toList();
  }

  private static byte[] requestReply(String body) {
    return ThrowingSupplier.of(() ->
            RocketMqClient.PRODUCER.request(application.createMessage("requests", body), 60_000))
        .get()
        .getBody();
  }

  @ParameterizedTest
  @EnumSource
  void duplicateIsAcknowledgedWithoutInvocation(ConsumerMode mode) {
    selectModes(mode);
    String body = createMessageBody();

    application.send(body, body, body);

    application.awaitSingleEffects(body);
    assertThat(application.handler.invocations).hasSize(1);
    assertThat(application.getDeadLetters()).isEmpty();
  }

  @ParameterizedTest
  @EnumSource
  void duplicateIsRedeliveredWhileFirstCallRuns(ConsumerMode mode) {
    selectModes(mode);
    String body = createMessageBody();
    CountDownLatch failureLatch = new CountDownLatch(1);
    application.handler.enqueueAction((_, _) -> {
      assertThat(failureLatch.await(2, TimeUnit.MINUTES)).isTrue();
      throw new IllegalStateException("The first call fails");
    });
    CompletableFuture<Void> firstCall =
        CompletableFuture.runAsync(
            () -> application.callDirectly(mode, body), Thread.ofVirtual()::start);
    awaitCondition().until(() -> !application.handler.invocations.isEmpty());

    try {
      application.send(body);
      application.awaitDeliveries(body, 3);
      assertThat(application.countUnacknowledged()).isOne();
    } finally {
      failureLatch.countDown();
    }

    application.awaitSingleEffects(body);
    assertThat(firstCall).failsWithin(ListenerApplication.LONG_TIMEOUT);
    assertThat(application.getDeadLetters()).isEmpty();
  }

  @Test
  void outageLosesNoMessageInAnyModeOrStoppedConsumer() {
    selectModes(ConsumerMode.values());
    List<String> bodies = Stream.generate(ListenerApplication::createMessageBody).limit(3).toList();
    String following = createMessageBody();
    String request = createMessageBody();
    String advised = createMessageBody();
    String abandoned = createMessageBody();
    application.storeProxy.refuseConnections();
    application.storeProxy.closeConnections();

    application.sendTo("advised", advised);
    for (int i = 0; i < bodies.size(); i++) {
      application.sendTo(application.topics.get(i), bodies.get(i));
    }
    application.sendTo(ConsumerMode.ORDERLY.name(), following);
    application.sendTo("stopped", abandoned);
    CompletableFuture<byte[]> reply =
        CompletableFuture.supplyAsync(() -> requestReply(request), Thread.ofVirtual()::start);
    application.awaitDeliveries(abandoned, 1);
    RocketMqClient.getContainer(application.context, "stopped").stop();
    bodies.forEach(body -> application.awaitDeliveries(body, 2));
    application.awaitDeliveries(request, 2);
    assertThat(application.handler.deliveries).doesNotContain(following);
    application.storeProxy.acceptConnections();

    application.awaitSingleEffects(bodies.toArray(String[]::new));
    application.awaitSingleEffects(following, request, advised);
    assertThat(reply.join()).isNotEmpty();
    assertThat(application.getDeadLetters()).isEmpty();
    assertThat(RocketMqClient.countUnacknowledged(application.context, "stopped")).isOne();
    assertThat(countEffects(abandoned)).isZero();
  }

  @ParameterizedTest
  @EnumSource
  void mismatchIsFailureOfConsumer(ConsumerMode mode) {
    selectModes(mode);
    String body = createMessageBody();
    application.send(body);
    application.awaitSingleEffects(body);

    application.send(body + "0");

    application.awaitAcknowledged();
    assertThat(application.getDeadLetters()).containsExactly(body + "0");
  }

  @Test
  void repeatedConnectionLossIsFailureOfConsumer() {
    selectModes(ConsumerMode.CONCURRENT);
    String body = createMessageBody();
    for (int i = 0; i < 5; i++) {
      application.handler.enqueueAction(
          (_, _) -> application.handler.execute("SELECT pg_terminate_backend(pg_backend_pid())"));
    }

    application.send(body);

    application.awaitAcknowledged();
    assertThat(application.getDeadLetters()).containsExactly(body);
    assertThat(application.handler.invocations).hasSize(3);
  }

  @Test
  void identicalMessageOfAnotherTenantIsFailureOfConsumer() {
    selectModes(ConsumerMode.ORDERLY);
    String body = createMessageBody();
    for (String name : List.of("X-Tenant-Id", "x-tenant-id")) {
      application.headers.clear();
      application.headers.put(name, "first");
      application.send(body);
    }
    application.awaitSingleEffects(body);
    assertThat(application.getDeadLetters()).isEmpty();

    application.headers.replaceAll((_, _) -> "second");
    application.send(body);

    application.awaitAcknowledged();
    assertThat(application.getDeadLetters()).containsExactly(body);
  }

  @Test
  void replyIsResent() {
    selectModes();
    String body = createMessageBody();

    byte[] first = requestReply(body);

    assertThat(requestReply(body)).isNotEmpty().isEqualTo(first);
    assertThat(countEffects(body)).isOne();
  }
}
