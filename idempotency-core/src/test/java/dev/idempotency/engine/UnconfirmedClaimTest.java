package dev.idempotency.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.assertj.core.api.Assertions.fail;
import static org.awaitility.Awaitility.await;

import dev.idempotency.OnUncertain;
import dev.idempotency.Operation;
import dev.idempotency.StoreUnavailableException;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A call that never executed leaves no claim, although the store may have written one. */
class UnconfirmedClaimTest {

  private static final Duration TIMEOUT = Duration.ofSeconds(60);

  private final Queue<Claim> delayedClaims = new ConcurrentLinkedQueue<>();
  private final AtomicInteger completionCount = new AtomicInteger();
  private volatile Outage outage = Outage.NONE;
  private volatile boolean completionsFail;

  private enum Outage {
    NONE,
    /** A claim is written, and its response is lost. */
    RESPONSES_LOST,
    /** A claim stays in the network until the test delivers it. */
    REQUESTS_DELAYED
  }

  private final InterceptedStore store =
      new InterceptedStore() {
        @Override
        public List<ClaimResult> claim(List<Claim> claims) {
          switch (outage) {
            case NONE -> {
              return super.claim(claims);
            }
            case RESPONSES_LOST -> super.claim(claims);
            case REQUESTS_DELAYED -> delayedClaims.addAll(claims);
          }
          throw new IllegalStateException("timeout");
        }

        @Override
        public List<Ack> complete(List<Completion> completions) {
          if (outage != Outage.NONE || completionsFail) {
            throw new IllegalStateException("timeout");
          }
          completionCount.incrementAndGet();
          return super.complete(completions);
        }
      };

  private final Engine engine = Engine.builder(store).storeTimeout(Duration.ofMillis(100)).build();
  private final Operation<Void> send =
      engine.operation(
          "send",
          Void.class,
          options -> options.onUncertain(OnUncertain.HOLD).lease(Duration.ofMillis(100)));

  @AfterEach
  void closeEngine() {
    engine.close();
  }

  @Test
  void releasesEveryClaimOfLongOutage() {
    outage = Outage.RESPONSES_LOST;
    for (int key = 0; key < 12_001; key++) {
      assertUnavailable(key);
    }
    outage = Outage.NONE;

    awaitNoClaim();
    assertExecutes(12_000);
  }

  @Test
  void releasesEveryClaimOfLargeBatch() {
    List<Integer> items = IntStream.range(0, 100_000).boxed().toList();
    outage = Outage.RESPONSES_LOST;
    assertThatExceptionOfType(StoreUnavailableException.class)
        .isThrownBy(() -> send.executeBatch(items, item -> item, _ -> fail("executed")));
    outage = Outage.NONE;

    awaitNoClaim();
    List<Integer> executed = new ArrayList<>();
    send.executeBatch(items, item -> item, executed::addAll);
    assertThat(executed).isEqualTo(items);
  }

  @Test
  void refusesClaimsWithoutSendingThemWhenReleaseQueueIsFull() {
    outage = Outage.REQUESTS_DELAYED;
    for (int start = 0; start < 100_000; start += 1_000) {
      List<Integer> items = IntStream.range(start, start + 1_000).boxed().toList();
      assertThatExceptionOfType(StoreUnavailableException.class)
          .isThrownBy(() -> send.executeBatch(items, item -> item, _ -> fail("executed")));
    }

    assertUnavailable(-1);

    assertThat(delayedClaims).noneMatch(claim -> claim.id().key().equals("-1"));
    outage = Outage.NONE;
    await()
        .atMost(TIMEOUT)
        .ignoreException(StoreUnavailableException.class)
        .untilAsserted(() -> assertExecutes(-1));
    awaitNoClaim();
  }

  @Test
  void claimThatArrivesLongAfterItsReleaseHasNoEffect() {
    outage = Outage.REQUESTS_DELAYED;
    assertUnavailable(1);
    Claim delayed = delayedClaims.element();
    outage = Outage.NONE;
    await().until(() -> completionCount.get() > 0);
    // The engine has stopped resending once the count stays the same.
    AtomicInteger lastCount = new AtomicInteger();
    await()
        .pollInterval(Duration.ofMillis(500))
        .until(() -> lastCount.getAndSet(completionCount.get()) == completionCount.get());

    store.delegate.claim(List.of(delayed));

    assertExecutes(1);
  }

  @Test
  void delayedClaimIsReleasedAfterItsRetrysReleaseHasReplacedItsToken() {
    try (Engine slowEngine = Engine.builder(store).storeTimeout(Duration.ofSeconds(2)).build()) {
      Operation<Void> slowSend =
          slowEngine.operation(
              "send", Void.class, options -> options.onUncertain(OnUncertain.HOLD));
      outage = Outage.REQUESTS_DELAYED;
      for (int attempt = 0; attempt < 2; attempt++) {
        assertThatExceptionOfType(StoreUnavailableException.class)
            .isThrownBy(() -> slowSend.execute(1, 1, () -> fail("executed")));
      }
      outage = Outage.NONE;
      await()
          .pollInterval(Duration.ofMillis(10))
          .until(() ->
              engine
                  .operator()
                  .find("send", "", "1")
                  .filter(record -> record.attempt() == 2 && !record.running())
                  .isPresent());

      delayedClaims.forEach(claim -> store.delegate.claim(List.of(claim)));

      assertThat(engine.operator().find("send", "", "1").orElseThrow().status()).isEqualTo("HELD");
      await()
          .until(() ->
              engine.operator().find("send", "", "1").orElseThrow().status().equals("RELEASED"));
    }
  }

  @Test
  void retryWaitsForPendingReleaseInsteadOfReportingUnknownOutcome() throws Exception {
    outage = Outage.RESPONSES_LOST;
    completionsFail = true;
    assertUnavailable(1);
    outage = Outage.NONE;
    await().until(() -> !engine.operator().held(1).isEmpty());

    FutureTask<Void> result = new FutureTask<>(() -> assertExecutes(1), null);
    Thread retry = Thread.ofPlatform().start(result);
    await().until(() -> retry.getState() != Thread.State.RUNNABLE);
    completionsFail = false;

    result.get();
  }

  private void assertUnavailable(int key) {
    assertThat(catchThrowable(() -> send.execute(key, key, () -> fail("executed"))))
        .isInstanceOf(StoreUnavailableException.class);
  }

  private void assertExecutes(int key) {
    AtomicInteger executionCount = new AtomicInteger();
    send.execute(
        key,
        key,
        () -> {
          executionCount.incrementAndGet();
          return null;
        });
    assertThat(executionCount).hasValue(1);
  }

  private void awaitNoClaim() {
    await().atMost(TIMEOUT).until(() -> store.list("send", true, 1).isEmpty());
  }
}
