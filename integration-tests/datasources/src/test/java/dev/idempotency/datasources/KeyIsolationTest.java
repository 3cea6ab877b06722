package dev.idempotency.datasources;

import static dev.idempotency.datasources.DataSourceApplication.callConcurrently;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import dev.idempotency.Idempotency;
import dev.idempotency.Mode;
import dev.idempotency.Operation;
import dev.idempotency.Operator;
import dev.idempotency.OutcomeUnknownException;
import dev.idempotency.StoreFailureException;
import dev.idempotency.datasources.DataSourceApplication.LeasedService;
import dev.idempotency.jdbc.JdbcStore;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.support.DefaultTransactionDefinition;

/** On MySQL, a corrupt, locked or large record neither fails nor stalls calls with other keys. */
class KeyIsolationTest {

  /** Allows for a loaded machine. A call that is not stalled takes a few milliseconds. */
  private static final Duration MAX_LATENCY = Duration.ofMillis(2_500);

  private static ConfigurableApplicationContext context;

  private final JdbcTemplate jdbc = context.getBean(JdbcTemplate.class);
  private final Idempotency idempotency = context.getBean(Idempotency.class);
  private final LeasedService service = context.getBean(LeasedService.class);

  @BeforeAll
  static void startApplication() {
    context = DataSourceApplication.start(Server.getShared(ServerKind.MYSQL).createDatabase());
  }

  @AfterAll
  static void stopApplication() {
    if (context != null) {
      context.close();
    }
  }

  @Test
  void corruptRowFailsOnlyItsOwnKeyAndCanBeForgotten() throws Exception {
    Operation<String> operation = createLeasedOperation("corrupt");
    operation.execute("corrupt", 1, () -> "first");
    jdbc.execute("UPDATE idempotency_record SET status = 'UNKNOWN' WHERE operation = 'corrupt'");

    callConcurrently(
        64,
        index ->
            index % 4 == 0
                ? assertThatExceptionOfType(StoreFailureException.class)
                    .isThrownBy(
                        () -> operation.execute("corrupt", 1, DataSourceApplication::failIfCalled))
                : assertThat(operation.execute("intact-" + index, 1, () -> "result"))
                    .isEqualTo("result"));

    context.getBean(Operator.class).forget("corrupt", "", "corrupt");
    assertThat(operation.execute("corrupt", 1, () -> "second")).isEqualTo("second");
  }

  @Test
  void concurrentLargeResultsAreAllStoredAndDoNotStallSmallCalls() throws Exception {
    Operation<byte[]> operation =
        idempotency.operation("large", byte[].class, options -> options.mode(Mode.LEASED));
    byte[] result = new byte[4_000_000];
    new Random(1).nextBytes(result);

    try (ExecutorService executor = Executors.newCachedThreadPool()) {
      Future<?> largeCalls =
          executor.submit(() ->
              callConcurrently(64, index -> operation.execute(index, 1, () -> result).length));
      assertThat(measureMaxLatencyUntilDone(largeCalls, "beside-large-")).isLessThan(MAX_LATENCY);
      largeCalls.get();
    }

    await()
        .atMost(Duration.ofMinutes(1))
        .untilAsserted(() ->
            assertThat(
                    jdbc.queryForList(
                        "SELECT status FROM idempotency_record WHERE operation = 'large'",
                        String.class))
                .hasSize(64)
                .containsOnly("COMPLETED"));
    assertThat(operation.execute(63, 1, () -> new byte[0])).isEqualTo(result);
  }

  @Test
  void duplicatesOfKeysThatATransactionLocksDoNotStallOtherCalls() throws Exception {
    Operation<String> operation = createLeasedOperation("locked");
    List<Claim> claims =
        IntStream.range(0, 32)
            .mapToObj(index -> new RecordId("locked", "", String.valueOf(index)))
            .map(id -> new Claim(id, new byte[32], 1, RecordStatus.COMPLETED, null, null, null))
            .toList();
    PlatformTransactionManager manager = context.getBean(PlatformTransactionManager.class);

    try (ExecutorService executor = Executors.newCachedThreadPool()) {
      Future<List<String>> duplicates;
      // At REPEATABLE READ, a page split can extend this transaction's row locks to a gap.
      DefaultTransactionDefinition definition = new DefaultTransactionDefinition();
      definition.setIsolationLevel(TransactionDefinition.ISOLATION_READ_COMMITTED);
      TransactionStatus transaction = manager.getTransaction(definition);
      try {
        // Bypasses the engine, so that the claims look like those of another instance.
        context.getBean(JdbcStore.class).join().orElseThrow().claim(claims);
        duplicates =
            executor.submit(
                () -> callConcurrently(32, index -> operation.execute(index, 1, () -> "result")));
        Future<?> timer = new CompletableFuture<>().completeOnTimeout(true, 3, TimeUnit.SECONDS);

        assertThat(executor.submit(() -> measureMaxLatencyUntilDone(timer, "beside-locked-")).get())
            .isLessThan(MAX_LATENCY);
        assertThat(duplicates).isNotDone();
      } finally {
        manager.rollback(transaction);
      }
      assertThat(duplicates.get()).hasSize(32).containsOnly("result");
    }
  }

  @Test
  void leasedBatchOf50000ItemsCompletes() {
    Operation<Void> operation =
        idempotency.operation("batch", Void.class, options -> options.mode(Mode.LEASED));
    List<Integer> items = IntStream.range(0, 50_000).boxed().toList();
    List<Integer> processed = new ArrayList<>();

    operation.executeBatch(items, item -> item, processed::addAll);

    assertThat(processed).isEqualTo(items);
    String countCompleted =
        "SELECT COUNT(*) FROM idempotency_record WHERE operation = 'batch' AND status = 'COMPLETED'";
    await()
        .atMost(Duration.ofMinutes(1))
        .until(() -> jdbc.queryForObject(countCompleted, Integer.class) == 50_000);
  }

  @Test
  void heldRecordIsListedWhile200CallsAreRunning() throws Exception {
    CompletableFuture<String> release = new CompletableFuture<>();
    AtomicInteger runningCount = new AtomicInteger();
    var _ =
        catchThrowable(() ->
            service.executeWithHold(
                "held",
                () -> {
                  throw new IllegalStateException("The outcome is unknown");
                }));
    assertThatExceptionOfType(OutcomeUnknownException.class)
        .isThrownBy(() -> service.executeWithHold("held", DataSourceApplication::failIfCalled));

    try (ExecutorService executor = Executors.newCachedThreadPool()) {
      Future<?> running =
          executor.submit(() ->
              callConcurrently(
                  200,
                  index ->
                      service.executeWithHold(
                          "running-" + index,
                          () -> {
                            runningCount.incrementAndGet();
                            return release.join();
                          })));
      try {
        await().atMost(Duration.ofMinutes(1)).until(() -> runningCount.get() == 200);

        assertThat(context.getBean(Operator.class).held(10))
            .map(Operator.RecordView::key)
            .containsExactly("held");
      } finally {
        release.complete("result");
      }
      running.get();
    }
  }

  private Operation<String> createLeasedOperation(String name) {
    return idempotency.operation(
        name, String.class, options -> options.mode(Mode.LEASED).maxWait(Duration.ofMinutes(1)));
  }

  private Duration measureMaxLatencyUntilDone(Future<?> load, String keyPrefix) {
    long maxNanos = 0;
    int index = 0;
    do {
      long startNanos = System.nanoTime();
      service.execute(keyPrefix + index++, () -> "result");
      maxNanos = Math.max(maxNanos, System.nanoTime() - startNanos);
    } while (!load.isDone());
    return Duration.ofNanos(maxNanos);
  }
}
