package dev.idempotency.scenarios;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.assertj.core.api.Assertions.fail;
import static org.awaitility.Awaitility.await;

import dev.idempotency.Idempotency;
import dev.idempotency.OnUncertain;
import dev.idempotency.Operation;
import dev.idempotency.Operator;
import dev.idempotency.RequestInProgressException;
import dev.idempotency.StoreUnavailableException;
import dev.idempotency.test.servers.FaultProxy;
import java.io.IOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Under HOLD, a call that a store failure prevented from executing must leave no held record. */
@Tag("slow")
class UnexecutedCallTest {

  private static final Duration TIMEOUT = Duration.ofSeconds(90);

  private final String name = TestApplication.createKey();

  @ParameterizedTest
  @MethodSource("dev.idempotency.scenarios.StoreEnvironment#getServerEnvironments")
  void releasesClaimsAppliedAfterStoreTimeout(StoreEnvironment environment) throws Exception {
    // On a loaded machine, MongoDB can take more than a second to write 1,000 records.
    Duration timeout = Duration.ofSeconds(environment == StoreEnvironment.MONGODB ? 3 : 1);
    try (FaultProxy proxy = FaultProxy.start(environment.getServer());
        TestApplication app =
            environment.builder(proxy).with("idempotency.store-timeout=" + timeout).start()) {
      Operation<Void> send =
          app.getBean(Idempotency.class)
              .operation(
                  name,
                  Void.class,
                  options -> options.onUncertain(OnUncertain.HOLD).lease(timeout));
      List<Integer> batch = IntStream.range(100, 100_100).boxed().toList();
      ConcurrentCalls.invokeConcurrently(8, key -> send.execute("warm-up" + key, 1, () -> null));

      proxy.bufferTraffic();
      List<Throwable> failures =
          ConcurrentCalls.invokeConcurrently(
              16,
              key ->
                  catchThrowable(() -> {
                    if (key == 0) {
                      send.executeBatch(batch, item -> item, _ -> fail("executed"));
                    } else {
                      send.execute(key, key, () -> fail("executed"));
                    }
                  }));
      // A second round keeps the first round's claims in the network for over twice the timeout.
      assertThatExceptionOfType(StoreUnavailableException.class)
          .isThrownBy(() -> send.execute(1, 1, () -> fail("executed")));
      proxy.resumeTraffic();

      assertThat(failures).hasOnlyElementsOfType(StoreUnavailableException.class);
      List<Integer> keys = IntStream.range(1, 1_200).boxed().toList();
      Set<Integer> executed = new HashSet<>();
      await()
          .atMost(TIMEOUT)
          .ignoreExceptionsMatching(e ->
              e instanceof StoreUnavailableException || e instanceof RequestInProgressException)
          .untilAsserted(() -> send.executeBatch(keys, item -> item, executed::addAll));
      assertThat(executed).containsExactlyInAnyOrderElementsOf(keys);
      // A completion that has timed out is still being retried.
      await()
          .atMost(TIMEOUT)
          .ignoreException(StoreUnavailableException.class)
          .untilAsserted(() -> assertThat(app.getBean(Operator.class).held(name, 10)).isEmpty());
    }
  }

  @ParameterizedTest
  @EnumSource
  void interruptedDuplicatesNeverBypassDeduplication(StoreEnvironment environment)
      throws Exception {
    Operation<String> pay =
        environment
            .getApp()
            .getBean(Idempotency.class)
            .operation(name, String.class, options -> options.proceedOnStoreFailure(true));
    ConcurrentCalls.invokeConcurrently(100, key -> pay.execute(key, 1, () -> "first"));

    List<String> results =
        ConcurrentCalls.invokeConcurrently(
            100,
            key -> {
              Thread.currentThread().interrupt();
              return pay.execute(key, 1, () -> "second") + "/" + Thread.interrupted();
            });

    assertThat(results).containsOnly("first/true");
  }

  @ParameterizedTest
  @EnumSource
  void exactlyOneOfTwoConflictingSettlementsSucceeds(StoreEnvironment environment)
      throws Exception {
    String operation = Payments.class.getName() + ".sendMail";
    List<Operator> operators =
        List.of(
            environment.getApp().getBean(Operator.class),
            environment.getSecondApp().getBean(Operator.class));
    for (int round = 0; round < 10; round++) {
      String key = name + round;
      assertThatThrownBy(() ->
              environment
                  .getApp()
                  .getPayments()
                  .sendMail(
                      key, 1, environment.getApp().insertEffectAndThrow(key, new IOException())))
          .isInstanceOf(IllegalStateException.class);

      List<Boolean> succeeded =
          ConcurrentCalls.invokeConcurrently(
              2,
              index ->
                  catchThrowable(() -> operators.get(index).settle(operation, "", key, index == 0))
                      == null);

      assertThat(succeeded).containsExactlyInAnyOrder(true, false);
      assertThat(operators.getFirst().find(operation, "", key).orElseThrow().status())
          .isEqualTo(succeeded.getFirst() ? "SPENT" : "RELEASED");
    }
  }
}
