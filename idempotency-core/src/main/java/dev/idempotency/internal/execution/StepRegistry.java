package dev.idempotency.internal.execution;

import dev.idempotency.OnUncertain;
import dev.idempotency.internal.observation.CallObservation;
import dev.idempotency.internal.observation.IdempotencyListener;
import dev.idempotency.spi.RecordId;
import java.lang.reflect.Type;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** What this JVM knows about the steps of one operation. Thread-safe. */
final class StepRegistry {

  /** Bounds each map, since step names and types may be computed per call. */
  private static final int MAX_ENTRIES = 1_000;

  private final EngineSettings engine;
  private final OperationContext parent;
  private final Map<StepDefinition, OperationContext> contexts = new ConcurrentHashMap<>();
  private final Map<String, Type> holdResultTypes = new ConcurrentHashMap<>();

  /** Whether this JVM has written the record of {@link StepIds#createMarkerId}. */
  volatile boolean markerWritten;

  StepRegistry(EngineSettings engine, OperationContext parent) {
    this.engine = engine;
    this.parent = parent;
  }

  /** Returns the context that all steps with {@code definition} share. */
  OperationContext getTemplate(String name, StepDefinition definition) {
    OperationContext context = contexts.get(definition);
    if (context == null) {
      context =
          new OperationContext(
              engine,
              definition.toSettings(
                  StepIds.createObservationName(parent.settings.name), parent.settings),
              definition.resultType(),
              parent.client,
              parent.renewals,
              parent.inFlightCalls,
              new StepTransactionProvider(parent.transactions, definition.mode()));
      putBounded(contexts, definition, context);
    }
    if (definition.onUncertain() == OnUncertain.HOLD) {
      putBounded(holdResultTypes, name, definition.resultType());
    }
    return context;
  }

  /** Returns the context of one execution of a step of the call {@code parentId}. */
  OperationContext createContext(OperationContext template, RecordId parentId, boolean isNewStep) {
    RecordId eventId = new RecordId(template.settings.name, parentId.scope(), parentId.key());
    return template.forStep(new StepListener(parent.listener, eventId), isNewStep);
  }

  /** Returns the result type of a {@code HOLD} step that a call in this JVM has reached. */
  Type getResultType(String name) {
    Type type = holdResultTypes.get(name);
    if (type == null) {
      throw new IllegalArgumentException(
          "No call of %s on this instance has reached that HOLD step, so its result type is unknown. Retry the call here first, or pass resultType to Operator.settleStepWithResult."
              .formatted(parent.settings.name));
    }
    return type;
  }

  OutcomeSerializer createSerializer(Type resultType) {
    return new OutcomeSerializer(
        engine.codecs().forOperation(resultType, List.of()),
        parent.serializer.encryptor(),
        parent.serializer.maxStoreBytes());
  }

  private static <K, V> void putBounded(Map<K, V> map, K key, V value) {
    if (map.size() >= MAX_ENTRIES) {
      map.clear();
    }
    map.put(key, value);
  }

  /** Replaces a step's id in events, because its operation name is unique to one key. */
  private record StepListener(IdempotencyListener delegate, RecordId eventId)
      implements IdempotencyListener {

    @Override
    public CallObservation startCall(String operation) {
      return delegate.startCall(operation);
    }

    @Override
    public void onTakeover(RecordId id, int attempt) {
      delegate.onTakeover(eventId, attempt);
    }

    @Override
    public void onLeaseLost(RecordId id, int attempt) {
      delegate.onLeaseLost(eventId, attempt);
    }
  }
}
