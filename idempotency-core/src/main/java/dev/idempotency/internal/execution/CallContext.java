package dev.idempotency.internal.execution;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.IdempotencyContext;
import dev.idempotency.Mode;
import dev.idempotency.Operation.OperationCallback;
import dev.idempotency.StepOptions;
import dev.idempotency.internal.Invocable;
import java.lang.reflect.Type;
import java.util.HexFormat;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The {@link IdempotencyContext} of a call that owns its key, or of one of its steps. */
final class CallContext extends IdempotencyContext {

  private final ClaimHandle handle;
  private final OwnedClaim owned;
  private final @Nullable String stepName;

  CallContext(ClaimHandle handle, @Nullable String stepName) {
    this.handle = handle;
    this.owned = handle.claims.getFirst();
    this.stepName = stepName;
  }

  @Override
  public String key() {
    return owned.claim().id().key();
  }

  @Override
  public int attempt() {
    return owned.attempt();
  }

  @Override
  public Optional<String> step() {
    return Optional.ofNullable(stepName);
  }

  @Override
  public String deriveKey(String step) {
    verifyRecordIdIsUnique();
    handle.markKeyDerived();
    return HexFormat.of().formatHex(owned.claim().id().digest("step:" + step));
  }

  /**
   * Each route has its own transactional records, so two tenants can both execute one record id.
   * The route is no input of a derived key, which must be equal in all releases.
   */
  private void verifyRecordIdIsUnique() {
    OperationContext operation = handle.operation;
    if (handle instanceof TransactionalClaimHandle
        && owned.claim().id().scope().isEmpty()
        && !operation.settings.shared
        && operation.isRoutingDataSource()) {
      throw new IdempotencyConfigurationException(
          "%s has no scope, and each route of the DataSource has its own records, so two tenants with one key would derive the same key for the next service."
              .formatted(operation.settings.name),
          "Define a TenantResolver bean, or set scope to the tenant. If keys are unique across routes, set shared = true, or set scope to fixed text.");
    }
  }

  @Override
  protected @Nullable Object executeStep(
      String name,
      Type resultType,
      Mode mode,
      Consumer<StepOptions> options,
      OperationCallback<?, ?> work)
      throws Throwable {
    if (mode == Mode.LEASED) {
      handle.operation.transactions.verifySuspendable(
          handle.operation.settings.name, name, handle.getBoundTransaction());
    }
    return handle
        .getStepExecutor(name)
        .execute(
            name,
            StepDefinition.create(resultType, mode, options),
            () -> invokeWith(new CallContext(handle, name), work::run));
  }

  /** Invokes {@code work} with {@code context} as the current one; null hides an outer context. */
  static @Nullable Object invokeWith(@Nullable CallContext context, Invocable work)
      throws Throwable {
    IdempotencyContext previous = swap(context);
    try {
      return work.invoke();
    } finally {
      swap(previous);
    }
  }

  /** Makes {@code context} the current one, and returns the action that restores the previous. */
  static Runnable makeCurrent(@Nullable CallContext context) {
    IdempotencyContext previous = swap(context);
    return () -> swap(previous);
  }
}
