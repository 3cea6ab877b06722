package dev.idempotency.internal.execution;

import dev.idempotency.spi.RecordId;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/** The {@link InFlightCall}s of one store, by record id. */
final class InFlightRegistry {

  private final Map<RecordId, InFlightCall> calls = new ConcurrentHashMap<>(256);
  private final LongAdder registrationCount = new LongAdder();

  /** Makes {@code call} the leader for its key and returns null, or returns the existing leader. */
  @Nullable InFlightCall register(InFlightCall call) {
    registrationCount.increment();
    return calls.putIfAbsent(call.id, call);
  }

  /** Runs one batch's registrations at a time, so that two batches do not each get half. */
  synchronized void runExclusively(Runnable registrations) {
    registrations.run();
  }

  /** Unregisters {@code call}, and gives its duplicates {@code record}, which may be null. */
  void end(InFlightCall call, @Nullable RecordSnapshot record) {
    unregister(call);
    call.publishEnded(record, null);
  }

  void unregister(InFlightCall call) {
    calls.remove(call.id, call);
  }

  @Nullable InFlightCall find(RecordId id) {
    return calls.get(id);
  }

  long getRegistrationCount() {
    return registrationCount.sum();
  }

  /** Whether any call has not ended. An ended one stays registered until its outcome is stored. */
  boolean hasActiveCalls() {
    return calls.values().stream()
        .anyMatch(call -> call.getLatest().phase() != InFlightCall.Phase.ENDED);
  }
}
