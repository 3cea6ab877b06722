package dev.idempotency.web;

import static org.assertj.core.api.Assertions.assertThat;

import java.math.BigDecimal;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.springframework.http.ResponseEntity;
import reactor.core.publisher.Mono;

/** Controls and observes a handler. A request selects an instance with {@link #HEADER}. */
final class HandlerBehavior {

  static final String HEADER = "X-Behavior";

  private static final Map<String, HandlerBehavior> INSTANCES = new ConcurrentHashMap<>();
  private static final ExecutorService EXECUTOR =
      Executors.newCachedThreadPool(task -> {
        Thread thread = new Thread(task);
        thread.setDaemon(true);
        return thread;
      });

  record Receipt(String id, BigDecimal total) {}

  final String id = UUID.randomUUID().toString();
  final AtomicInteger executionCount = new AtomicInteger();
  final CountDownLatch entered = new CountDownLatch(1);
  volatile boolean allowed = true;
  volatile Object received;
  volatile Callable<ResponseEntity<Receipt>> response = () -> createReceipt(201);

  private volatile CountDownLatch releaseLatch = new CountDownLatch(0);

  HandlerBehavior() {
    INSTANCES.put(id, this);
  }

  static HandlerBehavior findById(String id) {
    return INSTANCES.get(id);
  }

  static ResponseEntity<Receipt> createReceipt(int status) {
    // UUID.randomUUID blocks, and an unguarded handler runs on the event loop.
    String id = new UUID(ThreadLocalRandom.current().nextLong(), System.nanoTime()).toString();
    return ResponseEntity.status(status)
        .header("Location", "/receipts/" + id)
        .header("Link", "</a>", "</b>")
        .header("Set-Cookie", "visit=" + id)
        .body(new Receipt(id, new BigDecimal("1.10")));
  }

  /** Blocks the handler until {@link #unblockHandler}. */
  HandlerBehavior blockHandler() {
    releaseLatch = new CountDownLatch(1);
    return this;
  }

  void unblockHandler() {
    releaseLatch.countDown();
  }

  void awaitEntry() throws InterruptedException {
    assertThat(entered.await(30, TimeUnit.SECONDS)).isTrue();
  }

  ResponseEntity<Receipt> execute() throws Exception {
    executionCount.incrementAndGet();
    entered.countDown();
    assertThat(releaseLatch.await(60, TimeUnit.SECONDS)).isTrue();
    return response.call();
  }

  CompletableFuture<ResponseEntity<Receipt>> executeAsFuture() {
    return CompletableFuture.supplyAsync(
        () -> {
          try {
            return execute();
          } catch (Exception e) {
            throw new CompletionException(e);
          }
        },
        EXECUTOR);
  }

  /** Cancellation discards the result, as for a remote call. */
  Mono<ResponseEntity<Receipt>> executeAsMono() {
    return Mono.fromFuture(this::executeAsFuture);
  }
}
