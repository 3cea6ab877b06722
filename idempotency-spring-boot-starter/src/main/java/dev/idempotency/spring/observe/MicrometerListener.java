package dev.idempotency.spring.observe;

import dev.idempotency.internal.observation.CallObservation;
import dev.idempotency.spi.RecordId;
import io.micrometer.common.KeyValue;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationEventPublisher;

/**
 * Records an observation for each call, and updates the meters. No tag contains a key or a payload.
 */
final class MicrometerListener extends EventPublishingListener {

  private static final String OPERATION = "operation";

  private final ObservationRegistry observations;
  private final MeterRegistry meters;
  private final Map<String, Timer> storeTimers = new ConcurrentHashMap<>();

  MicrometerListener(
      ApplicationEventPublisher publisher, ObservationRegistry observations, MeterRegistry meters) {
    super(publisher);
    this.observations = observations;
    this.meters = meters;
  }

  @Override
  public CallObservation startCall(String operation) {
    Observation observation =
        Observation.createNotStarted("idempotency.calls", observations)
            .contextualName(operation)
            .lowCardinalityKeyValue(KeyValue.of(OPERATION, operation))
            .start();
    Observation.Scope scope = observation.openScope();
    return new CallObservation() {
      @Override
      public void closeScope() {
        scope.close();
      }

      @Override
      public void stop(String outcome, long waitedNanos, @Nullable Throwable failure) {
        if (waitedNanos > 0) {
          meters
              .timer("idempotency.waits", OPERATION, operation)
              .record(waitedNanos, TimeUnit.NANOSECONDS);
        }
        if (failure != null) {
          observation.error(failure);
        }
        observation.lowCardinalityKeyValue("outcome", outcome).stop();
      }
    };
  }

  @Override
  public void onStoreRequest(String request, long nanos) {
    storeTimers
        .computeIfAbsent(request, name -> meters.timer("idempotency.store", "request", name))
        .record(nanos, TimeUnit.NANOSECONDS);
  }

  @Override
  public void onTakeover(RecordId id, int attempt) {
    meters.counter("idempotency.takeovers", OPERATION, id.operation()).increment();
    super.onTakeover(id, attempt);
  }

  @Override
  public void onLeaseLost(RecordId id, int attempt) {
    meters.counter("idempotency.leases.lost", OPERATION, id.operation()).increment();
    super.onLeaseLost(id, attempt);
  }
}
