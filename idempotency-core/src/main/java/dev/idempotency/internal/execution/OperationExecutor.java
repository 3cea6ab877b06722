package dev.idempotency.internal.execution;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.IdempotencyContext;
import dev.idempotency.Mode;
import dev.idempotency.OnDuplicate;
import dev.idempotency.Operator;
import dev.idempotency.internal.Invocable;
import dev.idempotency.internal.request.IdempotentRequest;
import dev.idempotency.internal.request.RequestFactory;
import dev.idempotency.internal.transaction.TransactionProvider;
import dev.idempotency.spi.ReactiveTransactionalStore;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.TransactionalStore;
import java.lang.reflect.Type;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Executes the calls of one operation. Every adapter, from the annotation to HTTP, starts here. */
public final class OperationExecutor {

  private static final String TRANSACTIONAL_GUARANTEE = "transactional (exactly once)";

  final OperationContext operation;
  final Type resultType;

  private final RequestFactory requestFactory;
  private volatile ResultAdapter resultAdapter;

  OperationExecutor(OperationContext operation, Type resultType, RequestFactory requestFactory) {
    this.operation = operation;
    this.resultType = resultType;
    this.requestFactory = requestFactory;
    this.resultAdapter = ResultAdapter.forType(resultType);
  }

  ResultAdapter getResultAdapter() {
    return resultAdapter;
  }

  /** For an adapter that stores results in another form than the one that its users know. */
  public void setResultAdapter(ResultAdapter resultAdapter) {
    this.resultAdapter = resultAdapter;
  }

  public RequestFactory getRequestFactory() {
    return requestFactory;
  }

  /** Executes a synchronous call, or replays it. */
  public @Nullable Object execute(IdempotentRequest request, InvocationChain chain)
      throws Throwable {
    return new SingleInvocation(operation, request).execute(chain);
  }

  /** Acquires the key for asynchronous work, or replays. Blocks while another call has the key. */
  public AcquireResult acquire(IdempotentRequest request) throws Throwable {
    if (operation.transactionalStore != null) {
      throw new IllegalStateException(
          operation.settings.name + " must have mode=LEASED to execute asynchronously");
    }
    return new SingleInvocation(operation, request).acquire();
  }

  /** Prepares a batch. An exception from {@code requestAt} truncates the batch at that index. */
  public BatchInvocation createBatch(int size, IntFunction<IdempotentRequest> requestAt) {
    OperationSettings settings = operation.settings;
    if (operation.hasResult
        || !settings.replayFor.isEmpty()
        || settings.onDuplicate == OnDuplicate.REJECT) {
      throw new IdempotencyConfigurationException(
          "%s has a result, replayFor or onDuplicate=REJECT, but a batch can only skip its duplicates."
              .formatted(settings.name),
          "Give the batch an operation without them.");
    }
    return new BatchInvocation(operation, size, requestAt);
  }

  /** Invokes a call that has no key, in the transaction that it would have had with one. */
  public @Nullable Object executeUnguarded(Invocable method) throws Throwable {
    TransactionProvider transactions = operation.transactions;
    Invocable withoutContext = () -> CallContext.invokeWith(null, method);
    boolean needsTransaction =
        transactions.isJoinedTransactionCompleted()
            || (operation.settings.mode == Mode.TRANSACTIONAL
                && !(operation.transactionalStore instanceof ReactiveTransactionalStore)
                && transactions.getCurrentTransaction() == null);
    return needsTransaction
        ? transactions.executeInNewTransaction(withoutContext)
        : withoutContext.invoke();
  }

  /**
   * Returns an action that makes this thread's {@code IdempotencyContext} the current one on any
   * thread, and returns the action that restores the previous one.
   */
  public static Supplier<Runnable> captureContext() {
    CallContext context =
        IdempotencyContext.find().orElse(null) instanceof CallContext call ? call : null;
    return () -> CallContext.makeCurrent(context);
  }

  Operator.OperationView toView() {
    OperationSettings settings = operation.settings;
    return new Operator.OperationView(
        settings.name,
        describeGuarantee(),
        operation.client.toString(),
        settings.ttl,
        settings.lease,
        settings.maxWait,
        settings.onDuplicate,
        settings.onUncertain,
        settings.shared,
        settings.proceedOnStoreFailure);
  }

  /** Returns the store if a call in a transaction on its database is transactional. */
  public Optional<TransactionalStore> findTransactionalStore() {
    return Optional.ofNullable(operation.transactionalStore);
  }

  /**
   * Throws if the store would refuse the leased calls of this operation.
   *
   * @param unscoped whether no call has a scope
   */
  public void verifyLeasedCalls(boolean unscoped) {
    operation.checkStoreSupportsLeases();
    if (unscoped) {
      operation.checkLeaseScope(new RecordId(operation.settings.name, "", "key"));
    }
  }

  private String describeLeasedGuarantee() {
    return "leased (one runner at a time, %s when uncertain)"
        .formatted(operation.settings.onUncertain);
  }

  private String describeGuarantee() {
    String leased = describeLeasedGuarantee();
    if (operation.transactionalStore == null) {
      return leased;
    }
    return operation.settings.mode == Mode.TRANSACTIONAL
        ? TRANSACTIONAL_GUARANTEE
        : "transactional (exactly once) in a transaction on the store's database, otherwise "
            + leased;
  }

  /**
   * Describes the operation for the start-up log.
   *
   * @param transactional whether its declaration makes every call transactional
   * @param durability describes the durability of the store
   */
  public String describe(boolean transactional, String durability) {
    return formatDescription(
        transactional ? TRANSACTIONAL_GUARANTEE : describeLeasedGuarantee(),
        operation.client + ", " + durability);
  }

  @Override
  public String toString() {
    return formatDescription(describeGuarantee(), operation.client.toString());
  }

  private String formatDescription(String guarantee, String store) {
    OperationSettings settings = operation.settings;
    return "%s is %s; %s, ttl %s%s"
        .formatted(
            settings.name,
            guarantee,
            store,
            settings.ttl == null ? "never" : settings.ttl,
            settings.proceedOnStoreFailure ? "; unguarded when the store fails" : "");
  }
}
