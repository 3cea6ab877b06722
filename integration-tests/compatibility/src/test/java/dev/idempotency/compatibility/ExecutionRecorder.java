package dev.idempotency.compatibility;

import dev.idempotency.IdempotencyContext;
import java.math.BigDecimal;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;

/** The effect of every guarded method. It counts executions and injects first-attempt faults. */
final class ExecutionRecorder {

  /** What the next execution does. */
  enum Behavior {
    RETURN,
    RETURN_OVERSIZED_RESULT,
    THROW_FINAL_FAILURE,
    THROW_TRANSIENT_FAILURE,
    /** Blocks until the JVM exits, which leaves the claim open. */
    BLOCK
  }

  /**
   * The result of every guarded method. {@code instanceName} tells which application created it.
   */
  record Receipt(String instanceName, String input, BigDecimal total, int discount, boolean paid) {}

  /** The failure that {@code replayFor} lists. */
  static final class PaymentDeclinedException extends RuntimeException {

    private final String instanceName;

    PaymentDeclinedException(String message, String instanceName) {
      super(message);
      this.instanceName = instanceName;
    }

    String describe() {
      return "PaymentDeclinedException: %s, instanceName=%s".formatted(getMessage(), instanceName);
    }
  }

  static final int MAX_RESULT_BYTES = 4096;

  private final AtomicInteger executionCount = new AtomicInteger();
  private final AtomicReference<Behavior> nextBehavior = new AtomicReference<>(Behavior.RETURN);
  private volatile int lastAttempt;
  private volatile String instanceName = "current";

  Receipt execute(Object input) {
    return execute(input, IdempotencyContext.find().map(IdempotencyContext::attempt).orElse(0));
  }

  Receipt execute(Object input, int attempt) {
    Behavior behavior = nextBehavior.getAndSet(Behavior.RETURN);
    lastAttempt = attempt;
    executionCount.incrementAndGet();
    return switch (behavior) {
      case RETURN -> createReceipt(input.toString());
      case RETURN_OVERSIZED_RESULT -> createReceipt("x".repeat(MAX_RESULT_BYTES + 1));
      case THROW_FINAL_FAILURE -> throw new PaymentDeclinedException("余额不足", instanceName);
      case THROW_TRANSIENT_FAILURE -> throw new IllegalStateException("Injected failure");
      case BLOCK -> new CompletableFuture<Receipt>().join();
    };
  }

  void setInstanceName(String instanceName) {
    this.instanceName = instanceName;
  }

  void setNextBehavior(Behavior behavior) {
    nextBehavior.set(behavior);
  }

  int getExecutionCount() {
    return executionCount.get();
  }

  int getLastAttempt() {
    return lastAttempt;
  }

  private Receipt createReceipt(String input) {
    return new Receipt(instanceName, input, new BigDecimal("9.50"), 0, false);
  }
}
