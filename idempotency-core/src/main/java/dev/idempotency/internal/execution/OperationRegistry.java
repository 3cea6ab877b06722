package dev.idempotency.internal.execution;

import static java.util.Objects.requireNonNull;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.Operation;
import dev.idempotency.OperationOptions;
import dev.idempotency.Operator;
import dev.idempotency.internal.codec.OutcomeCodecFactory;
import dev.idempotency.internal.hash.RequestHasher;
import dev.idempotency.internal.request.RequestFactory;
import dev.idempotency.internal.store.BackgroundThreads;
import dev.idempotency.internal.store.RenewalBatcher;
import dev.idempotency.internal.store.StoreBinding;
import dev.idempotency.internal.store.StoreClient;
import dev.idempotency.internal.transaction.TransactionProvider;
import dev.idempotency.spi.IdempotencyStore;
import java.lang.reflect.Type;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The operations of one engine, and the client and in-flight calls of each store that they use. */
public final class OperationRegistry {

  private static final long POLL_MILLIS = 10;

  private record StoreState(
      StoreClient client, RenewalBatcher renewals, InFlightRegistry inFlightCalls) {}

  private record Registration(OperationExecutor executor, boolean programmatic) {}

  private final EngineSettings engine;
  private final RequestHasher hasher;
  private final BackgroundThreads threads;
  private final Map<StoreBinding, StoreState> stores = new ConcurrentHashMap<>();
  private final Map<String, Registration> operations = new ConcurrentHashMap<>();
  private final Map<String, RecordClassGuard> recordClassGuards = new ConcurrentHashMap<>();

  public OperationRegistry(EngineSettings engine) {
    this.engine = engine;
    this.hasher = new RequestHasher(engine.limits().maxDepth());
    this.threads = new BackgroundThreads(engine.scheduler());
  }

  /** Registers an operation for the programmatic API. */
  public <T extends @Nullable Object> Operation<T> createOperation(
      String name, Type resultType, Consumer<OperationOptions> options) {
    return new DefaultOperation<>(
        register(name, resultType, options, engine.transactions(), true),
        recordClassGuards.computeIfAbsent(name, RecordClassGuard::new),
        "");
  }

  /** Registers an operation for an adapter that has its own transaction rules. */
  public OperationExecutor createExecutor(
      String name,
      Type resultType,
      Consumer<OperationOptions> options,
      TransactionProvider transactions) {
    return register(name, resultType, options, transactions, false);
  }

  private OperationExecutor register(
      String name,
      Type resultType,
      Consumer<OperationOptions> options,
      TransactionProvider transactions,
      boolean programmatic) {
    OperationSettings settings = new OperationSettings(name);
    engine.defaults().andThen(options).accept(settings);
    engine.overrides().accept(name, settings);
    settings.validate();
    StoreState store =
        stores.computeIfAbsent(
            engine.stores().apply(new StoreSelection(settings.store, settings.allowEviction)),
            this::createStoreState);
    OperationExecutor executor =
        new OperationExecutor(
            new OperationContext(
                engine,
                settings,
                resultType,
                store.client,
                store.renewals,
                store.inFlightCalls,
                transactions),
            resultType,
            new RequestFactory(
                name,
                settings.shared,
                engine.limits().maxKeyLength(),
                hasher,
                engine.identityResolver()));
    operations.merge(
        name, new Registration(executor, programmatic), OperationRegistry::replaceRegistration);
    return executor;
  }

  private StoreState createStoreState(StoreBinding binding) {
    StoreClient client =
        new StoreClient(binding, engine.storeTimeout(), engine.listener(), threads);
    return new StoreState(client, new RenewalBatcher(client, threads), new InFlightRegistry());
  }

  /** The same operation may be created again, for example by a prototype bean. */
  private static Registration replaceRegistration(Registration existing, Registration added) {
    if (existing.programmatic != added.programmatic
        || !existing.executor.resultType.equals(added.executor.resultType)
        || !existing.executor.operation.client.equals(added.executor.operation.client)) {
      throw new IdempotencyConfigurationException(
          "Two operations are named '%s', so they would replay each other's results."
              .formatted(added.executor.operation.settings.name),
          "Give each a name of its own.");
    }
    return added;
  }

  /** Returns the operations, sorted by name. */
  SortedMap<String, OperationExecutor> getExecutors() {
    SortedMap<String, OperationExecutor> executors = new TreeMap<>();
    operations.forEach((name, registration) -> executors.put(name, registration.executor));
    return executors;
  }

  public OutcomeCodecFactory getCodecFactory() {
    return engine.codecs();
  }

  public Operator createOperator() {
    return new DefaultOperator(this, engine.codecs());
  }

  /** Returns the stores that the operations use. */
  public Set<IdempotencyStore> getStores() {
    return stores.keySet().stream().map(StoreBinding::store).collect(Collectors.toSet());
  }

  /** Returns the client of a registered operation's store. */
  public StoreClient getStoreClient(String operation) {
    return requireNonNull(operations.get(operation), operation).executor.operation.client;
  }

  /** For tests: maps the remaining TTL of each operation that has stopped between its steps. */
  public void updateProgressTtls(String operation, UnaryOperator<@Nullable Duration> ttlMapper) {
    new StepOperator(requireNonNull(operations.get(operation), operation).executor.operation)
        .updateTtls(ttlMapper);
  }

  /** Whether any call is acquiring its key or executing. */
  public boolean hasActiveCalls() {
    return stores.values().stream().anyMatch(store -> store.inFlightCalls.hasActiveCalls());
  }

  /** Returns a number that increases with each call that reaches a store or waits for another. */
  public long getCallCount() {
    return stores.values().stream()
        .mapToLong(store -> store.inFlightCalls.getRegistrationCount())
        .sum();
  }

  /** Waits up to the store timeout for calls to end and for their outcomes to be stored. */
  public void awaitIdle() {
    waitUntil(() -> !hasActiveCalls() && !hasPendingWrites(), engine.storeTimeout());
  }

  private boolean hasPendingWrites() {
    return stores.values().stream().anyMatch(store -> store.client.hasPendingWrites());
  }

  /** Waits for running calls and their outcomes. Leased calls are refused afterwards. */
  public void close() {
    waitUntil(() -> !hasActiveCalls(), engine.shutdownTimeout());
    waitUntil(() -> !hasPendingWrites(), engine.storeTimeout());
    stores.values().forEach(store -> store.client.close());
    threads.close();
  }

  private static void waitUntil(BooleanSupplier condition, Duration timeout) {
    long deadline = System.nanoTime() + timeout.toNanos();
    try {
      while (!condition.getAsBoolean() && deadline - System.nanoTime() > 0) {
        Thread.sleep(POLL_MILLIS);
      }
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
    }
  }
}
