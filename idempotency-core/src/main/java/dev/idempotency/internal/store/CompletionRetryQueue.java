package dev.idempotency.internal.store;

import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.IdempotencyStore;
import dev.idempotency.spi.RecordStatus;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Resends the outcomes that the store has not confirmed. */
public final class CompletionRetryQueue {

  private static final Logger log = LoggerFactory.getLogger(CompletionRetryQueue.class);

  private static final int MAX_SIZE = 100_000;
  private static final long MAX_BYTES = 32 << 20;

  private record Retry(
      Claim claim, Completion completion, Runnable onFinished, Runnable onLeaseLost) {}

  private final IdempotencyStore store;
  private final RetryLoop<Retry> loop;
  private final AtomicLong queuedBytes = new AtomicLong();

  CompletionRetryQueue(IdempotencyStore store, BackgroundThreads threads) {
    this.store = store;
    this.loop = new RetryLoop<>(threads, Retry::completion, this::send);
  }

  /**
   * Resends {@code completion} until it is confirmed. Beyond the queue's memory limit a result is
   * replaced by the status {@code SPENT}.
   *
   * @param onFinished called when no further attempt will be made
   * @param onLeaseLost called before that if the record has another owner
   * @return the completion that was queued
   */
  public Completion add(
      Claim claim, Completion completion, Runnable onFinished, Runnable onLeaseLost) {
    int bytes = completion.outcome().length;
    Completion queued =
        completion.status() == RecordStatus.COMPLETED
                && bytes > 0
                && queuedBytes.get() + bytes > MAX_BYTES
            ? dropOutcome(completion)
            : completion;
    Retry retry = new Retry(claim, queued, onFinished, onLeaseLost);
    queuedBytes.addAndGet(queued.outcome().length);
    if (!loop.add(retry)) {
      discard(retry);
    }
    return queued;
  }

  /** Whether new claims must be refused, which bounds the queue. */
  boolean isFull() {
    return loop.getSize() >= MAX_SIZE;
  }

  boolean isEmpty() {
    return loop.getSize() == 0;
  }

  private List<Retry> send(List<Retry> retries) {
    List<Ack> acks = store.complete(retries.stream().map(Retry::completion).toList());
    List<Retry> unfinished = new ArrayList<>();
    for (int i = 0; i < retries.size(); i++) {
      Retry retry = retries.get(i);
      switch (acks.get(i)) {
        case DONE -> finish(retry);
        case AGAIN -> unfinished.add(retry);
        case REJECTED -> onRejected(retry).ifPresent(unfinished::add);
        case LOST -> onLost(retry).ifPresent(unfinished::add);
      }
    }
    return unfinished;
  }

  private Optional<Retry> onRejected(Retry retry) {
    Completion completion = retry.completion;
    if (completion.outcome().length == 0) {
      discard(retry);
      return Optional.empty();
    }
    queuedBytes.addAndGet(-completion.outcome().length);
    return Optional.of(
        new Retry(retry.claim, dropOutcome(completion), retry.onFinished, retry.onLeaseLost));
  }

  /** The effect has happened. If the store has merely lost the claim, it is written again. */
  private Optional<Retry> onLost(Retry retry) {
    ClaimResult result;
    try {
      result = store.claim(List.of(retry.claim)).getFirst();
    } catch (RuntimeException e) {
      result = new ClaimResult.Failed(e);
    }
    if (result instanceof ClaimResult.Rejected) {
      discard(retry);
    } else if (result instanceof ClaimResult.Found) {
      log.warn(
          "Another attempt took over {} while this one ran, so both may have taken effect. The other"
              + " attempt's record is kept. Increase the lease to tolerate longer pauses.",
          retry.claim.id());
      retry.onLeaseLost.run();
      finish(retry);
    } else {
      return Optional.of(retry);
    }
    return Optional.empty();
  }

  private static Completion dropOutcome(Completion completion) {
    log.error(
        "The outcome of {} ({} bytes) cannot be stored, so duplicates get ResultUnavailableException",
        completion.id(),
        completion.outcome().length);
    return new Completion(
        completion.id(), completion.owner(), RecordStatus.SPENT, new byte[0], completion.ttl());
  }

  private void finish(Retry retry) {
    queuedBytes.addAndGet(-retry.completion.outcome().length);
    retry.onFinished.run();
  }

  private void discard(Retry retry) {
    log.error(
        "The outcome of {} could not be recorded. When its lease expires, onUncertain applies.",
        retry.claim.id());
    finish(retry);
  }

  void close() {
    loop.close().forEach(this::discard);
  }
}
