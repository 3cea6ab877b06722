package dev.idempotency.internal.store;

import dev.idempotency.spi.StoreCapabilities;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.ToIntFunction;

/**
 * Merges the store requests of concurrent calls: one queue, and one permit per request in progress.
 *
 * <p>While fewer items than permits are in progress, a call sends its item at once, on its own
 * thread. Other calls queue. When a request ends, its permit passes to a sender thread, which sends
 * the first queued item together with all queued items of the same type.
 *
 * <p>Under load, one large request costs less than several small ones, so free permits then stay
 * unused until {@link #LONG_QUEUE_SIZE} items are queued. A call that has been queued for {@link
 * #MAX_MERGE_DELAY} also uses one, and so overtakes a slow request.
 */
final class RequestBatcher {

  /** One method of the store, with the record id and the size in bytes of its items. */
  record RequestType<I, R>(
      Function<List<I>, List<R>> method, Function<I, ?> id, ToIntFunction<I> size) {}

  /** An item timed out in the queue, so the store has not seen it. */
  static final class NotSentException extends RuntimeException {

    NotSentException(Duration timeout) {
      super(describeTimeout(timeout), null, false, false);
    }
  }

  private static final int MAX_BATCH_BYTES = 256 << 10;
  private static final Duration MAX_MERGE_DELAY = Duration.ofMillis(20);

  /** A further request of this size gains more from overlapping commits than it costs. */
  private static final int LONG_QUEUE_SIZE = 24;

  private final StoreCapabilities capabilities;
  private final Duration timeout;
  private final Duration mergeDelay;
  private final Executor threads;
  private final SequencedSet<PendingRequest<?, ?>> queue = new LinkedHashSet<>();
  private int usedPermits;
  private int itemsInProgress;

  RequestBatcher(StoreCapabilities capabilities, Duration timeout, Executor threads) {
    this.threads = threads;
    this.capabilities = capabilities;
    this.timeout = timeout;
    this.mergeDelay = Collections.min(List.of(MAX_MERGE_DELAY, timeout.dividedBy(2)));
  }

  /** Returns the result for {@code item}. The wait is not interruptible, but has the timeout. */
  <I, R> R send(RequestType<I, R> type, I item) {
    if (capabilities.maxBatchSize() == 1
        && capabilities.maxConcurrency() == StoreCapabilities.UNLIMITED) {
      return type.method.apply(List.of(item)).getFirst();
    }
    PendingRequest<I, R> request = new PendingRequest<>(type, item);
    if (acquirePermitOrEnqueue(request)) {
      try {
        return type.method.apply(List.of(item)).getFirst();
      } finally {
        startSender(takeBatchOrReleasePermit(1));
      }
    }
    startSender(takeBatchFromLongQueue());
    if (!request.await(mergeDelay)) {
      startSender(takeOverdueBatch(request));
    }
    if (!request.await(timeout.minus(mergeDelay))) {
      throw dequeue(request)
          ? new NotSentException(timeout)
          : new IllegalStateException(describeTimeout(timeout));
    }
    return request.getResult();
  }

  private static String describeTimeout(Duration timeout) {
    return "No response within %d ms (idempotency.store-timeout)".formatted(timeout.toMillis());
  }

  private synchronized boolean acquirePermitOrEnqueue(PendingRequest<?, ?> request) {
    if (isLoadLow()) {
      usedPermits++;
      itemsInProgress++;
      return true;
    }
    queue.add(request);
    return false;
  }

  /** Implies a free permit, since each request has at least one item. */
  private boolean isLoadLow() {
    return itemsInProgress < capabilities.maxConcurrency();
  }

  private boolean isQueueLong() {
    return queue.size() >= Math.min(LONG_QUEUE_SIZE, capabilities.maxBatchSize());
  }

  private synchronized boolean dequeue(PendingRequest<?, ?> request) {
    return queue.remove(request);
  }

  private synchronized List<PendingRequest<?, ?>> takeBatchOrReleasePermit(int endedItemCount) {
    itemsInProgress -= endedItemCount;
    if (!queue.isEmpty() && (isLoadLow() || isQueueLong() || queue.getFirst().isOverdue)) {
      return takeBatch(queue.getFirst());
    }
    usedPermits--;
    return List.of();
  }

  private synchronized List<PendingRequest<?, ?>> takeBatchFromLongQueue() {
    return isQueueLong() ? takeBatchWithFreePermit(queue.getFirst()) : List.of();
  }

  private synchronized List<PendingRequest<?, ?>> takeOverdueBatch(PendingRequest<?, ?> request) {
    request.isOverdue = true;
    return queue.contains(request) ? takeBatchWithFreePermit(request) : List.of();
  }

  private List<PendingRequest<?, ?>> takeBatchWithFreePermit(PendingRequest<?, ?> ofSameType) {
    if (usedPermits == capabilities.maxConcurrency()) {
      return List.of();
    }
    usedPermits++;
    return takeBatch(ofSameType);
  }

  private List<PendingRequest<?, ?>> takeBatch(PendingRequest<?, ?> ofSameType) {
    List<PendingRequest<?, ?>> batch = new ArrayList<>();
    Set<Object> ids = new HashSet<>();
    long bytes = 0;
    Iterator<PendingRequest<?, ?>> queued = queue.iterator();
    while (queued.hasNext()
        && batch.size() < capabilities.maxBatchSize()
        && bytes < MAX_BATCH_BYTES) {
      PendingRequest<?, ?> next = queued.next();
      if (next.hasTypeOf(ofSameType) && ids.add(next.getId())) {
        queued.remove();
        batch.add(next);
        bytes += next.getSize();
      }
    }
    itemsInProgress += batch.size();
    return batch;
  }

  private void startSender(List<PendingRequest<?, ?>> batch) {
    if (!batch.isEmpty()) {
      threads.execute(() -> sendUntilPermitIsReleased(batch));
    }
  }

  private void sendUntilPermitIsReleased(List<PendingRequest<?, ?>> first) {
    for (var batch = first; !batch.isEmpty(); batch = takeBatchOrReleasePermit(batch.size())) {
      batch.getFirst().sendWith(batch);
    }
  }
}
