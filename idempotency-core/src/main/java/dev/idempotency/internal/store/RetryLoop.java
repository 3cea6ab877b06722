package dev.idempotency.internal.store;

import dev.idempotency.spi.Completion;
import dev.idempotency.spi.PermanentStoreException;
import dev.idempotency.spi.RecordId;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Sends queued items to a store until each is finished. Items are never dropped before {@link
 * #close}, so the owner must bound what it adds.
 */
final class RetryLoop<T> {

  private static final Logger log = LoggerFactory.getLogger(RetryLoop.class);

  private static final long DELAY_MILLIS = 100;
  private static final int MAX_INDIVIDUAL_FAILURES = 3;
  private static final long MAX_BATCH_BYTES = 4 << 20;

  private final BackgroundThreads threads;
  private final Function<T, Completion> completionOf;
  private final Function<List<T>, List<T>> sender;
  private final Queue<T> queue = new ConcurrentLinkedQueue<>();
  private final AtomicInteger size = new AtomicInteger();
  private final AtomicBoolean scheduled = new AtomicBoolean();
  private volatile boolean closed;

  /**
   * @param sender sends items with distinct ids, and returns those that must be sent again. If it
   *     throws, all are sent again.
   */
  RetryLoop(
      BackgroundThreads threads,
      Function<T, Completion> completionOf,
      Function<List<T>, List<T>> sender) {
    this.threads = threads;
    this.completionOf = completionOf;
    this.sender = sender;
  }

  /** Returns false if the loop is closed. */
  boolean add(T item) {
    if (closed) {
      return false;
    }
    size.incrementAndGet();
    queue.add(item);
    scheduleRun();
    return true;
  }

  /** Returns the number of unfinished items, including those that are being sent. */
  int getSize() {
    return size.get();
  }

  private void scheduleRun() {
    if (!closed && !queue.isEmpty() && scheduled.compareAndSet(false, true)) {
      var _ =
          threads
              .getScheduler()
              .schedule(
                  () -> threads.execute(this::sendQueuedItems),
                  DELAY_MILLIS,
                  TimeUnit.MILLISECONDS);
    }
  }

  private synchronized void sendQueuedItems() {
    try {
      for (int remaining = size.get(); remaining > 0 && !queue.isEmpty() && !closed; ) {
        remaining -= sendBatch(remaining);
      }
    } catch (RuntimeException e) {
      log.debug("The store is still unavailable for {} completions", size.get(), e);
    } finally {
      scheduled.set(false);
      scheduleRun();
    }
  }

  /** Returns the number of items taken from the queue. */
  private int sendBatch(int maxCount) {
    Map<RecordId, T> batch = new LinkedHashMap<>();
    int count = 0;
    long bytes = 0;
    T next;
    while (count < Math.min(maxCount, StoreClient.MAX_LIST_SIZE)
        && bytes < MAX_BATCH_BYTES
        && (next = queue.poll()) != null) {
      count++;
      Completion completion = completionOf.apply(next);
      bytes += completion.outcome().length;
      if (batch.putIfAbsent(completion.id(), next) != null) {
        queue.add(next);
      }
    }
    List<T> unfinished = List.copyOf(batch.values());
    try {
      unfinished = sender.apply(unfinished);
      return count;
    } catch (PermanentStoreException _) {
      unfinished = sendIndividually(unfinished);
      return maxCount; // Ends the run, since the failure may apply to every item.
    } finally {
      queue.addAll(unfinished);
      size.addAndGet(unfinished.size() - batch.size());
    }
  }

  /**
   * Keeps an item that fails permanently from blocking the others. Returns the unfinished items,
   * with the failed ones last so that the next run starts elsewhere.
   */
  private List<T> sendIndividually(List<T> items) {
    List<T> unfinished = new ArrayList<>();
    List<T> failed = new ArrayList<>();
    for (T item : items) {
      try {
        unfinished.addAll(
            closed || failed.size() >= MAX_INDIVIDUAL_FAILURES
                ? List.of(item)
                : sender.apply(List.of(item)));
      } catch (RuntimeException e) {
        log.debug("The store failed on {}", completionOf.apply(item).id(), e);
        failed.add(item);
      }
    }
    unfinished.addAll(failed);
    return unfinished;
  }

  /** Stops the loop, waits for the request in progress, and returns the unfinished items. */
  List<T> close() {
    closed = true;
    synchronized (this) {
      List<T> unfinished = List.copyOf(queue);
      queue.clear();
      return unfinished;
    }
  }
}
