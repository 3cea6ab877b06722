package dev.idempotency.internal.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.awaitility.Awaitility.await;

import dev.idempotency.spi.StoreCapabilities;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class RequestBatcherTest {

  private static final Duration LONG_TIMEOUT = Duration.ofMinutes(1);

  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final Semaphore responses = new Semaphore(0, true);
  private final List<List<String>> batches = new CopyOnWriteArrayList<>();
  private final List<Thread> callers = new CopyOnWriteArrayList<>();
  private RequestBatcher batcher = createBatcher(1, LONG_TIMEOUT);

  @AfterEach
  void stopThreads() {
    responses.release(1000);
    threads.shutdownNow();
  }

  @Test
  void sendsUncontendedItemOnCallersThread() {
    var type =
        new RequestBatcher.RequestType<String, Thread>(
            _ -> List.of(Thread.currentThread()), key -> key, _ -> 0);

    assertThat(createBatcher(1, Duration.ZERO).send(type, "a")).isSameAs(Thread.currentThread());
  }

  @Test
  void mergesQueuedItemsAndReturnsEachItsOwnResult() throws Exception {
    List<Future<String>> calls = send(createType(0), "first", "c", "a", "b");
    responses.release(2);

    assertThat(List.of(calls.get(1).get(), calls.get(2).get(), calls.get(3).get()))
        .containsExactly("c!", "a!", "b!");
    assertThat(batches).containsExactly(List.of("first"), List.of("c", "a", "b"));
  }

  @Test
  void sendsItemsWithOneIdInSeparateBatches() throws Exception {
    List<Future<String>> calls = send(createType(0), "first", "a", "a", "b");
    responses.release(3);
    calls.get(2).get();

    assertThat(batches).containsExactly(List.of("first"), List.of("a", "b"), List.of("a"));
  }

  @Test
  void limitsBatchByBytes() throws Exception {
    List<Future<String>> calls = send(createType(200 << 10), "first", "a", "b", "c");
    responses.release(3);
    calls.get(3).get();

    assertThat(batches).containsExactly(List.of("first"), List.of("a", "b"), List.of("c"));
  }

  @Test
  void limitsBatchByCapabilities() throws Exception {
    batcher = new RequestBatcher(new StoreCapabilities(2, 1, 1), LONG_TIMEOUT, threads);
    List<Future<String>> calls = send(createType(0), "first", "a", "b", "c");
    responses.release(3);
    calls.get(3).get();

    assertThat(batches).containsExactly(List.of("first"), List.of("a", "b"), List.of("c"));
  }

  @Test
  void neverSendsItemThatTimedOutInQueue() throws Exception {
    batcher = createBatcher(1, Duration.ofMillis(50));
    var type = createType(0);
    Future<String> first = send(type, "first").getFirst();

    assertThatExceptionOfType(RequestBatcher.NotSentException.class)
        .isThrownBy(() -> batcher.send(type, "late"))
        .withMessageContaining("No response within 50 ms");
    responses.release(2);
    first.get();

    assertThat(batcher.send(type, "next")).isEqualTo("next!");
    assertThat(batches).containsExactly(List.of("first"), List.of("next"));
  }

  @Test
  void interruptedCallerAndItsBatchGetTheirResults() throws Exception {
    List<Future<String>> calls = send(createType(0), "first", "a", "b", "c");
    responses.release();
    await().until(() -> batches.size() == 2);

    callers.get(2).interrupt();
    responses.release();

    assertThat(calls.get(2).get(20, TimeUnit.SECONDS)).isEqualTo("b!");
    assertThat(calls.get(3).get(20, TimeUnit.SECONDS)).isEqualTo("c!");
  }

  @Test
  void slowRequestDoesNotDelayLaterCallWhilePermitIsFree() {
    batcher = createBatcher(2, LONG_TIMEOUT);
    send(createType(0), "slow", "later");

    await().until(() -> batches.contains(List.of("later")));
  }

  @Test
  void laterCallOvertakesSlowBatch() {
    batcher = createBatcher(2, LONG_TIMEOUT);
    var type = createType(0);
    List<Future<String>> calls = send(type, "first", "second", "a", "b", "c");
    responses.release(2);
    await().until(() -> calls.get(0).isDone() && calls.get(1).isDone() && batches.size() == 3);
    callers.clear();

    send(type, "later");

    await().until(() -> batches.size() == 4);
    assertThat(batches).endsWith(List.of("a", "b", "c"), List.of("later"));
  }

  @Test
  void servesRequestTypesInOrderOfArrival() throws Exception {
    var one = createType(0);
    var other = createType(0);
    send(one, "first");
    send(other, "a");
    Future<String> last = send(one, "b").getFirst();
    send(other, "c");
    responses.release(3);
    last.get();

    assertThat(batches).containsExactly(List.of("first"), List.of("a", "c"), List.of("b"));
  }

  private RequestBatcher createBatcher(int permitCount, Duration timeout) {
    return new RequestBatcher(new StoreCapabilities(256, permitCount, 1), timeout, threads);
  }

  private RequestBatcher.RequestType<String, String> createType(int itemBytes) {
    return new RequestBatcher.RequestType<>(
        keys -> {
          batches.add(keys);
          responses.acquireUninterruptibly();
          return keys.stream().map(key -> key + "!").toList();
        },
        key -> key,
        _ -> itemBytes);
  }

  /** Sends the keys in order, each after the previous caller has started to wait. */
  private List<Future<String>> send(
      RequestBatcher.RequestType<String, String> type, String... keys) {
    List<Future<String>> calls = new ArrayList<>();
    int earlierCount = callers.size();
    for (String key : keys) {
      calls.add(
          threads.submit(() -> {
            callers.add(Thread.currentThread());
            return batcher.send(type, key);
          }));
      await()
          .until(() ->
              callers.size() == earlierCount + calls.size()
                  && callers.stream()
                      .allMatch(thread -> thread.getState().name().endsWith("WAITING")));
    }
    return calls;
  }
}
