package dev.idempotency.internal.store;

import static java.util.Objects.requireNonNull;

import dev.idempotency.spi.PermanentStoreException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One item in the queue of a {@link RequestBatcher}, and the caller that waits for its result. */
final class PendingRequest<I, R> {

  private final RequestBatcher.RequestType<I, R> type;
  private final I item;
  private final Thread caller = Thread.currentThread();

  /** Null until the request has ended. Evaluated on the caller's thread. */
  private volatile @Nullable Supplier<R> result;

  /** Whether the request no longer waits for a larger batch. Guarded by the batcher's lock. */
  boolean isOverdue;

  PendingRequest(RequestBatcher.RequestType<I, R> type, I item) {
    this.type = type;
    this.item = item;
  }

  @SuppressWarnings("ReferenceEquality") // There is one instance per store method.
  boolean hasTypeOf(PendingRequest<?, ?> other) {
    return type == other.type;
  }

  Object getId() {
    return type.id().apply(item);
  }

  int getSize() {
    return type.size().applyAsInt(item);
  }

  /**
   * Sends the items of {@code batch}, which all have this request's type, and ends each request.
   */
  @SuppressWarnings("unchecked")
  void sendWith(List<PendingRequest<?, ?>> batch) {
    List<PendingRequest<I, R>> requests = (List<PendingRequest<I, R>>) (List<?>) batch;
    try {
      List<R> results = type.method().apply(requests.stream().map(each -> each.item).toList());
      for (int i = 0; i < requests.size(); i++) {
        R value = results.get(i);
        requests.get(i).complete(() -> value);
      }
    } catch (PermanentStoreException _) {
      // The cause may be a single item, so each caller sends its own again.
      requests.forEach(
          each -> each.complete(() -> type.method().apply(List.of(each.item)).getFirst()));
    } catch (RuntimeException | Error e) {
      RuntimeException failure =
          e instanceof RuntimeException unchecked ? unchecked : new IllegalStateException(e);
      requests.forEach(each ->
          each.complete(() -> {
            throw failure;
          }));
    }
  }

  private void complete(Supplier<R> value) {
    result = value;
    LockSupport.unpark(caller);
  }

  /** Returns whether the request has ended within {@code timeout}. Preserves an interrupt. */
  boolean await(Duration timeout) {
    long deadline = System.nanoTime() + timeout.toNanos();
    boolean interrupted = false;
    for (long remaining; result == null && (remaining = deadline - System.nanoTime()) > 0; ) {
      LockSupport.parkNanos(this, remaining);
      interrupted |= Thread.interrupted();
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
    return result != null;
  }

  R getResult() {
    return requireNonNull(result).get();
  }
}
