package dev.idempotency.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.idempotency.OnUncertain;
import dev.idempotency.Operation;
import dev.idempotency.Operator;
import dev.idempotency.RequestInProgressException;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.StoredRecord;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.BrokenBarrierException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class OperatorConcurrencyTest {

  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final CountDownLatch methodMayReturn = new CountDownLatch(1);
  private volatile CyclicBarrier afterRead = new CyclicBarrier(1);

  private final InterceptedStore store =
      new InterceptedStore() {
        @Override
        public List<Optional<StoredRecord>> find(List<RecordId> ids) {
          List<Optional<StoredRecord>> records = super.find(ids);
          try {
            afterRead.await();
          } catch (InterruptedException | BrokenBarrierException e) {
            throw new IllegalStateException(e);
          }
          return records;
        }
      };

  private final Engine engine = Engine.builder(store).build();
  private final Engine otherEngine = Engine.builder(store).build();
  private final Operation<String> send = createOperation(engine);
  private final Operation<String> otherSend = createOperation(otherEngine);

  private static Operation<String> createOperation(Engine owner) {
    return owner.operation(
        "send",
        String.class,
        options -> options.onUncertain(OnUncertain.HOLD).lease(Duration.ofSeconds(2)));
  }

  @AfterEach
  void closeEngines() {
    methodMayReturn.countDown();
    threads.close();
    engine.close();
    otherEngine.close();
  }

  @Test
  void onlyOneOfTwoConflictingSettlementsSucceeds() throws Exception {
    createHeldRecord("key");
    afterRead = new CyclicBarrier(2);

    Future<Throwable> done =
        threads.submit(
            () -> catchThrowable(() -> engine.operator().settle("send", "", "key", true)));
    Future<Throwable> notDone =
        threads.submit(
            () -> catchThrowable(() -> otherEngine.operator().settle("send", "", "key", false)));

    assertThat(Arrays.asList(done.get(), notDone.get()))
        .filteredOn(Objects::nonNull)
        .singleElement()
        .isInstanceOf(IllegalArgumentException.class);
    afterRead = new CyclicBarrier(1);
    assertThat(engine.operator().find("send", "", "key").orElseThrow().status())
        .isEqualTo(done.get() == null ? "SPENT" : "RELEASED");
  }

  @Test
  void laterAttemptCanBeSettledDifferently() {
    createHeldRecord("key");
    engine.operator().settle("send", "", "key", false);
    createHeldRecord("key");

    engine.operator().settle("send", "", "key", true);

    assertThat(engine.operator().find("send", "", "key").orElseThrow().status()).isEqualTo("SPENT");
  }

  @Test
  void listsHeldRecordsAmongManyRunningCalls() throws Exception {
    startBlockedCalls(IntStream.range(0, 200).mapToObj(index -> "running" + index).toList());
    IntStream.range(0, 12).forEach(index -> createHeldRecord("held" + index));

    assertThat(engine.operator().held(10))
        .hasSize(10)
        .allMatch(record -> record.key().startsWith("held"));
    assertThat(engine.operator().held(100)).hasSize(12);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void forcedReleaseFreesKeyOnEveryInstance(boolean onOwningInstance) throws Exception {
    startBlockedCalls(List.of("key"));
    Operator operator = (onOwningInstance ? engine : otherEngine).operator();
    assertThatExceptionOfType(RequestInProgressException.class)
        .isThrownBy(() -> operator.forget("send", "", "key"));

    assertThat(operator.forceRelease("send", "", "key").running()).isTrue();

    assertThat(send.execute("key", 1, () -> "second")).isEqualTo("second");
    methodMayReturn.countDown();
    threads.close();
    assertThat(otherSend.execute("key", 1, () -> "third")).isEqualTo("second");
    assertThatIllegalArgumentException().isThrownBy(() -> operator.forceRelease("send", "", "key"));
  }

  private void startBlockedCalls(List<String> keys) throws InterruptedException {
    CountDownLatch started = new CountDownLatch(keys.size());
    for (String key : keys) {
      var _ =
          threads.submit(() ->
              send.execute(
                  key,
                  1,
                  () -> {
                    started.countDown();
                    methodMayReturn.await();
                    return "first";
                  }));
    }
    started.await();
  }

  private void createHeldRecord(String key) {
    assertThatThrownBy(() ->
            send.execute(
                key,
                1,
                () -> {
                  throw new IOException("connection reset");
                }))
        .isInstanceOf(IOException.class);
  }
}
