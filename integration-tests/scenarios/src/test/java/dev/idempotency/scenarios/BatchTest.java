package dev.idempotency.scenarios;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.idempotency.Idempotency;
import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.IdempotencyException;
import dev.idempotency.InvalidIdempotencyKeyException;
import dev.idempotency.Operation;
import dev.idempotency.RequestInProgressException;
import dev.idempotency.RequestMismatchException;
import dev.idempotency.scenarios.Payments.Event;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.OptionalInt;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

class BatchTest {

  private final String key = TestApplication.createKey();
  private final List<List<Event>> deliveredBatches = new CopyOnWriteArrayList<>();

  @ParameterizedTest
  @EnumSource
  void deliversOnlyUnprocessedItemsInOrder(StoreEnvironment environment) {
    environment.getApp().getPayments().countEvents(createEvents(5), deliveredBatches::add);
    environment
        .getSecondApp()
        .getPayments()
        .countEvents(createEvents(9, 2, 9, 5, 7), deliveredBatches::add);
    environment.getApp().getPayments().countEvents(createEvents(7, 5), deliveredBatches::add);

    assertThat(deliveredBatches).containsExactly(createEvents(5), createEvents(9, 2, 7));
  }

  @ParameterizedTest
  @EnumSource
  void mismatchTruncatesBatchAtItsIndex(StoreEnvironment environment) {
    Payments payments = environment.getApp().getPayments();
    payments.countEvents(createEvents(1, 3), deliveredBatches::add);
    List<Event> changed = new ArrayList<>(createEvents(1, 2, 3, 4));
    changed.set(2, new Event(key + 3, 99));

    assertFailsAtIndex(
        2,
        RequestMismatchException.class,
        () -> payments.countEvents(changed, deliveredBatches::add));
    payments.countEvents(createEvents(1, 2, 3, 4), deliveredBatches::add);

    assertThat(deliveredBatches)
        .containsExactly(createEvents(1, 3), createEvents(2), createEvents(4));
  }

  @Test
  void invalidKeyOrConflictingItemTruncatesBatch() {
    Payments payments = StoreEnvironment.H2.getApp().getPayments();
    List<Event> eventsWithNullKey = List.of(createEvent(1), new Event(null, 1), createEvent(2));
    List<Event> conflictingEvents = List.of(createEvent(3), createEvent(4), new Event(key + 3, 99));

    assertFailsAtIndex(
        1,
        InvalidIdempotencyKeyException.class,
        () -> payments.countEvents(eventsWithNullKey, deliveredBatches::add));
    assertFailsAtIndex(
        2,
        RequestMismatchException.class,
        () -> payments.countEvents(conflictingEvents, deliveredBatches::add));

    assertThat(deliveredBatches).containsExactly(createEvents(1), createEvents(3, 4));
  }

  @ParameterizedTest
  @EnumSource
  void exceptionRecordsNoItem(StoreEnvironment environment) {
    TestApplication app = environment.getApp();
    RuntimeException failure = new IllegalStateException();
    Consumer<List<Event>> work =
        _ -> Payments.callUnchecked(app.insertEffectAndThrow(key, failure));

    assertThatThrownBy(() -> app.getPayments().countEvents(createEvents(1, 2), work))
        .isSameAs(failure);
    app.getPayments().countEvents(createEvents(1, 2), deliveredBatches::add);

    assertThat(deliveredBatches).containsExactly(createEvents(1, 2));
    assertThat(app.countEffects(key)).isZero();
  }

  @ParameterizedTest
  @EnumSource(names = {"H2", "REDIS"})
  void checkedExceptionRollsBackBatch(StoreEnvironment environment) {
    TestApplication app = environment.getApp();
    Operation<Void> countOperation = app.getBean(Idempotency.class).operation("checked");

    assertThatThrownBy(() ->
            app.executeInTransaction(_ ->
                catchThrowable(() ->
                    countOperation.executeBatch(
                        createEvents(1),
                        Event::id,
                        _ -> app.insertEffectAndThrow(key, new IOException()).call()))))
        .isInstanceOf(org.springframework.transaction.UnexpectedRollbackException.class);
    countOperation.executeBatch(createEvents(1), Event::id, deliveredBatches::add);

    assertThat(deliveredBatches).containsExactly(createEvents(1));
    assertThat(app.countEffects(key)).isZero();
  }

  @ParameterizedTest
  @EnumSource
  void releasesClaimsWhileWaitingForInFlightItem(StoreEnvironment environment) throws Exception {
    BlockingCallable first = startBlockedBatch(environment.getApp().getPayments()::countEvents, 2);
    Payments other = environment.getSecondApp().getPayments();
    Future<Object> second =
        ConcurrentCalls.submitAndAssertBlocked(
            Executors.callable(
                () -> other.countEvents(createEvents(1, 2, 3), deliveredBatches::add)));

    environment.getApp().getPayments().countEvents(createEvents(3), deliveredBatches::add);
    first.releaseAndGetResult();
    ConcurrentCalls.getResult(second);

    assertThat(deliveredBatches).containsExactly(createEvents(3), createEvents(1));
  }

  @ParameterizedTest
  @EnumSource
  void inFlightItemTruncatesBatchAfterMaxWait(StoreEnvironment environment) throws Exception {
    BlockingCallable first =
        startBlockedBatch(environment.getApp().getPayments()::countEventsWithoutTransaction, 2);
    Payments other = environment.getSecondApp().getPayments();

    assertFailsAtIndex(
        1,
        RequestInProgressException.class,
        () -> other.countEventsWithoutTransaction(createEvents(1, 2, 3), deliveredBatches::add));
    first.releaseAndGetResult();
    other.countEventsWithoutTransaction(createEvents(1, 2, 3), deliveredBatches::add);

    assertThat(deliveredBatches).containsExactly(createEvents(1), createEvents(3));
  }

  @ParameterizedTest
  @EnumSource
  void overlappingBatchesHandleEachItemOnce(StoreEnvironment environment) throws Exception {
    List<Payments> instances =
        List.of(environment.getApp().getPayments(), environment.getSecondApp().getPayments());

    ConcurrentCalls.invokeConcurrently(
        6,
        thread -> {
          List<Event> shuffled = new ArrayList<>(createEventRange(thread * 10, thread * 10 + 50));
          Collections.shuffle(shuffled, new Random(thread));
          instances.get(thread % 2).countEvents(shuffled, deliveredBatches::add);
          return thread;
        });

    assertThat(deliveredBatches.stream().flatMap(List::stream))
        .containsExactlyInAnyOrderElementsOf(createEventRange(0, 100));
  }

  @ParameterizedTest
  @MethodSource("dev.idempotency.scenarios.StoreEnvironment#getServerEnvironments")
  void deduplicatesThousandsOfItems(StoreEnvironment environment) {
    environment
        .getApp()
        .getPayments()
        .countEvents(createEventRange(0, 3_000), deliveredBatches::add);
    environment
        .getApp()
        .getPayments()
        .countEvents(createEventRange(0, 6_000), deliveredBatches::add);

    assertThat(deliveredBatches)
        .isEqualTo(List.of(createEventRange(0, 3_000), createEventRange(3_000, 6_000)));
  }

  @Test
  void omitsPositionWhenPrecedingItemsRollBack() {
    TestApplication app = StoreEnvironment.H2.getApp();
    List<Event> conflictingEvents = List.of(createEvent(1), new Event(key + 1, 99));

    assertThatExceptionOfType(RequestMismatchException.class)
        .isThrownBy(() ->
            app.executeInTransaction(_ -> {
              app.getPayments().countEvents(conflictingEvents, deliveredBatches::add);
              return null;
            }))
        .returns(OptionalInt.empty(), IdempotencyException::position);
  }

  @Test
  void nonVoidOperationRejectsBatch() {
    Operation<String> placeOrder =
        StoreEnvironment.H2.getApp().getBean(Idempotency.class).operation("p", String.class);

    assertThatExceptionOfType(IdempotencyConfigurationException.class)
        .isThrownBy(
            () -> placeOrder.executeBatch(createEvents(1), Event::id, deliveredBatches::add));
  }

  private BlockingCallable startBlockedBatch(
      BiConsumer<List<Event>, Consumer<List<Event>>> method, int id) throws Exception {
    return BlockingCallable.startBlocked(
        body -> {
          method.accept(createEvents(id), _ -> Payments.callUnchecked(body));
          return "";
        },
        () -> "");
  }

  private static void assertFailsAtIndex(
      int expectedIndex, Class<? extends IdempotencyException> type, Runnable call) {
    assertThatExceptionOfType(type)
        .isThrownBy(call::run)
        .returns(OptionalInt.of(expectedIndex), IdempotencyException::position);
  }

  private Event createEvent(int id) {
    return new Event(key + id, 1);
  }

  private List<Event> createEvents(int... ids) {
    return IntStream.of(ids).mapToObj(this::createEvent).toList();
  }

  private List<Event> createEventRange(int from, int to) {
    return createEvents(IntStream.range(from, to).toArray());
  }
}
