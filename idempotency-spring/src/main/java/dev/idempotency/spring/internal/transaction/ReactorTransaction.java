package dev.idempotency.spring.internal.transaction;

import dev.idempotency.internal.transaction.CompletionStatus;
import dev.idempotency.internal.transaction.TransactionListener;
import dev.idempotency.spi.ReactiveTransactionalStore;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.TransactionalStore;
import dev.idempotency.spring.internal.async.BlockingExecutor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.transaction.reactive.TransactionContext;
import org.springframework.transaction.reactive.TransactionSynchronization;
import org.springframework.transaction.reactive.TransactionSynchronizationManager;
import reactor.core.publisher.Mono;
import reactor.util.context.ContextView;

/**
 * A reactive transaction, which is bound to a subscriber's context. Listeners may block on the
 * store, so their callbacks run on worker threads.
 */
public final class ReactorTransaction extends TrackedTransaction
    implements TransactionSynchronization, Ordered {

  private final @Nullable Object connectionHolder;
  private final List<String> resourceNames;

  /** The resources that a store may join. Copied, because a suspension unbinds them. */
  private final Map<Object, Object> joinableResources;

  private final Map<TransactionalStore, Optional<TransactionalStore.Session>> sessions =
      new ConcurrentHashMap<>();

  private final List<RunningCall> runningCalls = new ArrayList<>();

  private boolean acceptsCalls = true;

  private final Map<RecordId, CompletableFuture<?>> lastCallById = new ConcurrentHashMap<>();

  /** The index of the first listener that was added at each value of the savepoint counter. */
  private final NavigableMap<Integer, Integer> listenerIndexBySavepoint = new TreeMap<>();

  private volatile CompletableFuture<?> savepointRollback = CompletableFuture.completedFuture(null);

  private ReactorTransaction(
      @Nullable Object connectionHolder,
      List<String> resourceNames,
      Map<Object, Object> joinableResources) {
    this.resourceNames = resourceNames;
    this.joinableResources = joinableResources;
    this.connectionHolder = connectionHolder;
  }

  /** Returns the transaction in {@code context}, unless there is none or it has completed. */
  public static @Nullable ReactorTransaction find(ContextView context) {
    if (!context.hasKey(TransactionContext.class)) {
      return null;
    }
    TransactionContext state = context.get(TransactionContext.class);
    TransactionSynchronizationManager synchronizations =
        new TransactionSynchronizationManager(state);
    synchronized (state) { // Concurrent calls in one transaction must get the same instance.
      if (!synchronizations.isActualTransactionActive()
          || !synchronizations.isSynchronizationActive()) {
        return null;
      }
      for (TransactionSynchronization registered : synchronizations.getSynchronizations()) {
        if (registered instanceof ReactorTransaction transaction) {
          return transaction.isCompleted() ? null : transaction;
        }
      }
      Object holder = R2dbcSavepoints.findConnectionHolder(state.getResources().values());
      List<String> names = findResourceNames(state);
      ReactorTransaction transaction =
          new ReactorTransaction(holder, names, findJoinableResources(state, names));
      synchronizations.registerSynchronization(transaction);
      if (holder != null) {
        R2dbcSavepoints.subscribe(holder, transaction::onSavepointRollback);
      }
      return transaction;
    }
  }

  /** Nested transactions of different managers share one context, and each binds a resource. */
  private static List<String> findResourceNames(TransactionContext state) {
    if (state.getResources().size() < 2) {
      return List.of();
    }
    // A MongoDB session with a synchronization only takes part in another manager's transaction.
    boolean isMongoSynchronized =
        new TransactionSynchronizationManager(state)
            .getSynchronizations().stream()
                .anyMatch(
                    each -> each.getClass().getSimpleName().equals("MongoSessionSynchronization"));
    return state.getResources().entrySet().stream()
        .filter(resource ->
            R2dbcSavepoints.hasTransaction(resource.getValue())
                || (!isMongoSynchronized && isMongoHolder(resource.getValue())))
        .map(resource -> resource.getKey().getClass().getSimpleName())
        .toList();
  }

  /** With nested or unknown managers, this instance may follow another one's transaction. */
  private static Map<Object, Object> findJoinableResources(
      TransactionContext state, List<String> resourceNames) {
    boolean joinable =
        !state.isCurrentTransactionReadOnly()
            && resourceNames.size() < 2
            && state.getResources().values().stream()
                .allMatch(each -> R2dbcSavepoints.isConnectionHolder(each) || isMongoHolder(each));
    return joinable ? Map.copyOf(state.getResources()) : Map.of();
  }

  private static boolean isMongoHolder(Object resource) {
    return resource.getClass().getSimpleName().equals("ReactiveMongoResourceHolder");
  }

  /** Returns the names of the resources that have a transaction. May be empty if only one has. */
  List<String> getResourceNames() {
    return resourceNames;
  }

  /**
   * Orders the calls with the same {@code id} in this transaction. A concurrent duplicate would
   * otherwise wait for the commit, which waits for the duplicate.
   *
   * @param call completes when the call has its outcome
   * @return a future that completes when the call may start
   */
  public CompletableFuture<?> enqueue(RecordId id, CompletableFuture<?> call) {
    CompletableFuture<?> previous = lastCallById.put(id, call);
    var _ = call.whenComplete((_, _) -> lastCallById.remove(id, call));
    return previous == null
        ? savepointRollback
        : CompletableFuture.allOf(previous, savepointRollback);
  }

  /**
   * Registers a call that may write in this transaction. The transaction ends only after {@code
   * ended} has completed, since a later statement would run in auto-commit mode, or in the next
   * transaction on the connection.
   *
   * @param cancellation is completed if the transaction is about to end first
   * @return false if the transaction is already ending
   */
  public synchronized boolean tryRegisterCall(
      CompletableFuture<?> ended, CompletableFuture<Boolean> cancellation) {
    if (acceptsCalls) {
      runningCalls.removeIf(call -> call.ended.isDone());
      runningCalls.add(new RunningCall(ended, cancellation));
    }
    return acceptsCalls;
  }

  /** Cancels the running calls, and completes when they have ended. */
  private Mono<Void> stopRunningCalls() {
    List<RunningCall> calls;
    synchronized (this) {
      calls = runningCalls.stream().filter(call -> !call.ended.isDone()).toList();
    }
    calls.forEach(call -> call.cancellation.complete(true));
    return Mono.fromFuture(
        CompletableFuture.allOf(
            calls.stream().map(RunningCall::ended).toArray(CompletableFuture<?>[]::new)));
  }

  @Override
  public void addListener(TransactionListener listener) {
    if (connectionHolder != null) {
      int savepointCount = R2dbcSavepoints.getSavepointCount(connectionHolder);
      synchronized (this) {
        listenerIndexBySavepoint.putIfAbsent(savepointCount, getListenerCount());
      }
    }
    super.addListener(listener);
  }

  private synchronized void onSavepointRollback(int savepointNumber) {
    Map.Entry<Integer, Integer> first = listenerIndexBySavepoint.ceilingEntry(savepointNumber);
    if (first != null) {
      List<TransactionListener> rolledBack = removeListeners(first.getValue());
      listenerIndexBySavepoint.tailMap(savepointNumber).clear();
      savepointRollback =
          savepointRollback.whenCompleteAsync(
              (_, _) ->
                  rolledBack.forEach(
                      listener -> listener.afterCompletion(CompletionStatus.ROLLED_BACK)),
              BlockingExecutor.INSTANCE);
    }
  }

  @Override
  public Optional<TransactionalStore.Session> join(TransactionalStore store) {
    if (!(store instanceof ReactiveTransactionalStore reactive)) {
      return Optional.empty();
    }
    return sessions.computeIfAbsent(
        store,
        _ ->
            Optional.ofNullable(joinableResources.get(reactive.getResourceKey()))
                .filter(R2dbcSavepoints::hasTransaction)
                .map(reactive::join));
  }

  @Override
  public void flushEntities() {}

  @Override
  public boolean isRollbackOnly() {
    return false;
  }

  /** First, so that the record is complete when the application's callbacks run. */
  @Override
  public int getOrder() {
    return HIGHEST_PRECEDENCE;
  }

  @Override
  public Mono<Void> beforeCommit(boolean readOnly) {
    return stopRunningCalls().then(runOnWorker(this::invokeBeforeCommit));
  }

  @Override
  public Mono<Void> beforeCompletion() {
    synchronized (this) {
      acceptsCalls = false;
    }
    return stopRunningCalls();
  }

  @Override
  public Mono<Void> afterCommit() {
    return afterCompletion(STATUS_COMMITTED);
  }

  @Override
  public Mono<Void> afterCompletion(int completionStatus) {
    if (connectionHolder != null) {
      R2dbcSavepoints.unsubscribe(connectionHolder);
    }
    return isCompleted() ? Mono.empty() : runOnWorker(() -> complete(toOutcome(completionStatus)));
  }

  private Mono<Void> runOnWorker(Runnable task) {
    return Mono.fromFuture(
        () -> savepointRollback.thenRunAsync(task, BlockingExecutor.INSTANCE),
        /* suppressCancel= */ true);
  }

  /** A call that may send statements until {@code ended} completes. */
  private record RunningCall(CompletableFuture<?> ended, CompletableFuture<Boolean> cancellation) {}
}
