package dev.idempotency.internal.execution;

import static java.util.Objects.requireNonNull;

import dev.idempotency.IdempotencyException;
import dev.idempotency.internal.request.IdempotentRequest;
import dev.idempotency.spi.RecordId;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * The items of a {@link BatchInvocation}, by index, and which of them are still pending. An item
 * that cannot be processed truncates the list at its index.
 */
final class BatchItems {

  private final List<Acquisition> acquisitions = new ArrayList<>();
  private final IdentityHashMap<Acquisition, Integer> indexes;
  private final BitSet processed = new BitSet();
  private int limit;
  private @Nullable Throwable truncationCause;

  BatchItems(int size, IntFunction<Acquisition> acquisitionAt) {
    this.indexes = new IdentityHashMap<>(size);
    this.limit = size;
    Map<RecordId, IdempotentRequest> firstByKey = HashMap.newHashMap(size);
    for (int index = 0; index < limit; index++) {
      try {
        Acquisition acquisition = acquisitionAt.apply(index);
        acquisitions.add(acquisition);
        indexes.put(acquisition, index);
        IdempotentRequest request = acquisition.getRequest();
        IdempotentRequest first = firstByKey.putIfAbsent(request.id(), request);
        if (first != null) {
          DuplicateResolver.checkSameRequest(request, first.hash());
          processed.set(index);
        }
      } catch (IdempotencyException e) {
        limit = index;
        truncationCause = e;
      }
    }
  }

  /** Returns the pending items in their order. */
  List<Acquisition> getPending() {
    List<Acquisition> pending = new ArrayList<>();
    for (int index = processed.nextClearBit(0);
        index < limit;
        index = processed.nextClearBit(index + 1)) {
      pending.add(acquisitions.get(index));
    }
    return pending;
  }

  boolean isPending(Acquisition item) {
    int index = indexOf(item);
    return index < limit && !processed.get(index);
  }

  int indexOf(Acquisition item) {
    return requireNonNull(indexes.get(item));
  }

  void markProcessed(Acquisition item) {
    processed.set(indexOf(item));
  }

  /** Excludes {@code item} and all later items. The batch ends with {@code cause}, if not null. */
  void truncateAt(Acquisition item, @Nullable Throwable cause) {
    limit = indexOf(item);
    truncationCause = cause;
  }

  /** Returns the index of the first excluded item, or the size if none is excluded. */
  int getLimit() {
    return limit;
  }

  @Nullable Throwable getTruncationCause() {
    return truncationCause;
  }
}
