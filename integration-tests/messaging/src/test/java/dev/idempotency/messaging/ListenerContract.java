package dev.idempotency.messaging;

import static dev.idempotency.messaging.ListenerApplication.awaitCondition;
import static dev.idempotency.messaging.ListenerApplication.countEffects;
import static dev.idempotency.messaging.ListenerApplication.createMessageBody;
import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.StoreFailureException;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.transaction.CannotCreateTransactionException;
import org.springframework.transaction.NestedTransactionNotSupportedException;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * The listener contract for both brokers. The error handlers dead-letter a message at its first
 * failure, so a redelivery that reaches them fails the test.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class ListenerContract {

  enum ListenerMode {
    SINGLE_AUTO,
    SINGLE_MANUAL,
    BATCH_AUTO,
    BATCH_MANUAL;

    boolean isBatch() {
      return name().startsWith("BATCH");
    }

    boolean isManual() {
      return name().endsWith("MANUAL");
    }
  }

  private final Map<ListenerMode, ListenerApplication> applications = new HashMap<>();
  private ListenerApplication otherInstance;

  abstract ListenerApplication start(ListenerMode listenerMode, String... properties);

  final ListenerApplication getApplication(ListenerMode listenerMode) {
    ListenerApplication application = applications.computeIfAbsent(listenerMode, this::start);
    application.reset();
    return application;
  }

  @Test
  final void identicalMessageOfAnotherTenantIsDeadLettered() {
    assertMessageOfAnotherTenantIsDeadLettered(getApplication(ListenerMode.SINGLE_AUTO));
  }

  static void assertMessageOfAnotherTenantIsDeadLettered(ListenerApplication application) {
    String body = ListenerApplication.createMessageBody();
    application.headers.put("X-Tenant-Id", "first");
    application.send(body);
    application.headers.clear();
    application.headers.put("x-tenant-id", "first");
    application.send(body);
    application.awaitDeliveries(body, 2);
    application.awaitSingleEffects(body);
    assertThat(application.getDeadLetters()).isEmpty();

    application.headers.put("x-tenant-id", "second");
    application.send(body);

    awaitCondition().until(() -> application.getDeadLetters().contains(body));
    application.awaitSingleEffects(body);
  }

  static void assertEachItemHasTenantOfItsMessage(ListenerApplication application) {
    String a = createMessageBody();
    String b = createMessageBody();
    application.tenantIds.addAll(List.of("first", "second", "second", "first", "second"));

    application.send(a, b, b, a, a);

    awaitCondition()
        .untilAsserted(() -> assertThat(application.getDeadLetters()).containsExactly(a));
    application.awaitSingleEffects(a, b);
  }

  @AfterAll
  final void stop() {
    Stream.concat(applications.values().stream(), Stream.ofNullable(otherInstance))
        .parallel()
        .forEach(ListenerApplication::close);
  }

  /**
   * Starts processing {@code body} on another instance. The returned action makes that call throw,
   * and waits for its dead letter.
   */
  final Runnable startOnOtherInstance(String body) {
    if (otherInstance == null) {
      otherInstance = start(ListenerMode.SINGLE_AUTO);
    }
    otherInstance.reset();
    CountDownLatch failureLatch = new CountDownLatch(1);
    otherInstance.handler.enqueueAction((_, _) -> {
      otherInstance.handler.insertEffect(body);
      assertThat(failureLatch.await(2, TimeUnit.MINUTES)).isTrue();
      throw new IllegalStateException("The original call fails");
    });
    otherInstance.send(body);
    awaitCondition().until(() -> !otherInstance.handler.invocations.isEmpty());
    return () -> {
      failureLatch.countDown();
      awaitCondition().until(() -> otherInstance.getDeadLetters().contains(body));
    };
  }

  @ParameterizedTest
  @EnumSource
  void duplicatesAreAcknowledgedWithoutInvocation(ListenerMode listenerMode) {
    ListenerApplication application = getApplication(listenerMode);
    String processed = createMessageBody();
    String sentTwice = createMessageBody();
    String sentOnce = createMessageBody();
    application.send(processed);
    application.awaitSingleEffects(processed);

    application.send(sentTwice, processed, sentTwice, sentOnce, processed);
    application.awaitDeliveries(processed, 3);
    application.awaitSingleEffects(processed, sentTwice, sentOnce);
    application.send(sentOnce, sentTwice);
    application.awaitDeliveries(sentTwice, 3);
    application.awaitAcknowledged();

    assertThat(application.handler.invocations.stream().flatMap(List::stream))
        .containsExactly(processed, sentTwice, sentOnce);
    assertThat(application.getDeadLetters()).isEmpty();
  }

  @ParameterizedTest
  @EnumSource
  void duplicateIsRedeliveredWhileOtherInstanceHoldsClaim(ListenerMode listenerMode) {
    ListenerApplication application = getApplication(listenerMode);
    String before = createMessageBody();
    String duplicate = createMessageBody();
    String after = createMessageBody();
    Runnable failOriginal = startOnOtherInstance(duplicate);

    application.send(before, duplicate, after);
    application.awaitDeliveries(duplicate, 2);
    awaitCondition().until(() -> countEffects(before) == 1);
    assertThat(countEffects(duplicate)).isZero();
    failOriginal.run();

    application.awaitSingleEffects(before, duplicate, after);
    assertThat(application.getDeadLetters()).isEmpty();
  }

  @ParameterizedTest
  @EnumSource
  void databaseOutageDuringListenerLosesNoMessage(ListenerMode listenerMode) {
    ListenerApplication application = getApplication(listenerMode);
    String[] bodies = {createMessageBody(), createMessageBody(), createMessageBody()};
    application.handler.enqueueAction((unprocessed, acknowledger) -> {
      application.handler.handleNormally(unprocessed, acknowledger);
      application.storeProxy.refuseConnections();
      application.storeProxy.closeConnections();
    });

    application.send(bodies);
    awaitCondition()
        .until(() -> application.handler.deliveries.size() > (listenerMode.isBatch() ? 6 : 2));
    assertThat(bodies).allSatisfy(body -> assertThat(countEffects(body)).isZero());
    application.storeProxy.acceptConnections();

    application.awaitSingleEffects(bodies);
    assertThat(application.getDeadLetters()).isEmpty();
  }

  @Test
  void redisOutageLosesNoMessage() {
    try (ListenerApplication application =
        start(ListenerMode.BATCH_MANUAL, "idempotency.store=redis")) {
      String[] bodies = {createMessageBody(), createMessageBody(), createMessageBody()};
      application.storeProxy.refuseConnections();
      application.storeProxy.closeConnections();

      application.send(bodies);
      application.awaitDeliveries(bodies[0], 2);
      assertThat(application.handler.invocations).isEmpty();
      application.storeProxy.acceptConnections();

      application.awaitSingleEffects(bodies);
      assertThat(application.getDeadLetters()).isEmpty();
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"SINGLE_MANUAL", "BATCH_MANUAL"})
  void failedCommitDiscardsAcknowledgment(ListenerMode listenerMode) {
    ListenerApplication application = getApplication(listenerMode);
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

    awaitCondition().until(() -> application.getDeadLetters().contains(body));
    assertThat(countEffects(body)).isZero();
    application.send(body);
    application.awaitSingleEffects(body);
  }

  @ParameterizedTest
  @EnumSource(names = {"SINGLE_MANUAL", "BATCH_MANUAL"})
  void nackedMessageIsNotRecorded(ListenerMode listenerMode) {
    ListenerApplication application = getApplication(listenerMode);
    String body = createMessageBody();
    application.handler.enqueueAction((_, acknowledger) -> acknowledger.nack(0));

    application.send(body);

    application.awaitSingleEffects(body);
    assertThat(application.handler.invocations).containsExactly(List.of(body), List.of(body));
  }

  @ParameterizedTest
  @EnumSource(names = {"SINGLE_MANUAL", "BATCH_MANUAL"})
  void nackRollsBackTransaction(ListenerMode listenerMode) {
    assertNackRollsBack(getApplication(listenerMode));
  }

  static void assertNackRollsBack(ListenerApplication application) {
    String body = createMessageBody();
    for (int i = 0; i < 2; i++) {
      application.handler.enqueueAction((_, acknowledger) -> {
        application.handler.insertEffect(body);
        acknowledger.nack(0);
      });
    }

    application.send(body);

    awaitCondition().until(() -> application.handler.invocations.size() == 3);
    application.awaitSingleEffects(body);
    assertThat(application.getDeadLetters()).isEmpty();
  }

  @Test
  void itemsBeforeNackTakeEffectOnce() {
    assertItemsBeforeNackTakeEffectOnce(getApplication(ListenerMode.BATCH_MANUAL));
  }

  static void assertItemsBeforeNackTakeEffectOnce(ListenerApplication application) {
    String[] sent = {createMessageBody(), createMessageBody()};
    application.handler.enqueueAction((bodies, acknowledger) -> {
      bodies.forEach(application.handler::insertEffect);
      acknowledger.ack(0);
      acknowledger.nack(1);
    });

    application.send(sent);

    application.awaitSingleEffects(sent);
    assertThat(application.getDeadLetters()).isEmpty();
  }

  @Test
  void nackRollsBackTransactionOfLeasedListener() {
    try (ListenerApplication application =
        start(ListenerMode.BATCH_MANUAL, "idempotency.store=redis")) {
      assertNackRollsBack(application);
      assertItemsBeforeNackTakeEffectOnce(application);
    }
  }

  @Test
  void permanentFailuresReachErrorHandler() {
    ListenerApplication application = getApplication(ListenerMode.SINGLE_AUTO);
    List<RuntimeException> failures =
        List.of(
            new NestedTransactionNotSupportedException("No savepoints"),
            new CannotCreateTransactionException("No route", new IllegalStateException("tenant")),
            new StoreFailureException("Permanent", new SQLException("Protocol error", "08P01")));
    List<String> bodies = failures.stream().map(_ -> createMessageBody()).toList();
    for (RuntimeException failure : failures) {
      application.handler.enqueueAction((_, _) -> {
        throw failure;
      });
    }

    application.send(bodies.toArray(String[]::new));

    awaitCondition().until(() -> application.handler.invocations.size() >= bodies.size());
    application.awaitAcknowledged();
    assertThat(application.getDeadLetters()).containsExactlyElementsOf(bodies);
  }

  @Test
  void repeatedConnectionLossReachesErrorHandler() {
    assertRepeatedConnectionLossReachesErrorHandler(getApplication(ListenerMode.SINGLE_AUTO));
  }

  static void assertRepeatedConnectionLossReachesErrorHandler(ListenerApplication application) {
    String body = createMessageBody();
    for (int i = 0; i < 5; i++) {
      application.handler.enqueueAction(
          (_, _) -> application.handler.execute("SELECT pg_terminate_backend(pg_backend_pid())"));
    }

    application.send(body);

    awaitCondition().until(() -> !application.getDeadLetters().isEmpty());
    application.awaitAcknowledged();
    assertThat(application.getDeadLetters()).containsExactly(body);
    assertThat(application.handler.invocations).hasSize(3);
  }

  @ParameterizedTest
  @EnumSource(names = {"SINGLE_AUTO", "SINGLE_MANUAL"})
  void mismatchedBodyReachesErrorHandler(ListenerMode listenerMode) {
    ListenerApplication application = getApplication(listenerMode);
    String first = createMessageBody();
    String next = createMessageBody();

    application.send(first, first + "0", next);

    application.awaitSingleEffects(first, next);
    awaitCondition()
        .untilAsserted(() -> assertThat(application.getDeadLetters()).containsExactly(first + "0"));
  }
}
