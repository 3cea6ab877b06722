package dev.idempotency.internal.execution;

import dev.idempotency.Operation;
import dev.idempotency.internal.Invocable;
import dev.idempotency.internal.request.CallIdentity;
import dev.idempotency.internal.request.IdempotentRequest;
import dev.idempotency.internal.request.RequestFactory;
import dev.idempotency.spi.RecordId;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The programmatic adapter. Its {@link InvocationChain} has no advice.
 *
 * @param scope empty for none
 */
record DefaultOperation<T extends @Nullable Object>(
    OperationExecutor executor, RecordClassGuard recordClasses, String scope)
    implements Operation<T> {

  /** No signature declares the request's type, so its class always counts in the hash. */
  private static final Type[] REQUEST_TYPE = {Object.class};

  @Override
  @SuppressWarnings({"unchecked", "NullAway"}) // The codec decodes to T, and replays what X threw.
  public <X extends Throwable> T execute(
      Object key, @Nullable Object request, OperationCallback<T, X> work) throws X {
    try {
      return (T) executor.execute(createRequest(key, request), inner -> inner.intercept(work::run));
    } catch (Throwable e) {
      throw (X) e;
    }
  }

  @Override
  @SuppressWarnings("unchecked") // Only the callback throws checked exceptions.
  public <I, X extends Throwable> void executeBatch(
      List<I> items, Function<? super I, ?> key, BatchCallback<I, X> work) throws X {
    List<I> copy = new ArrayList<>(items);
    BatchInvocation batch =
        executor.createBatch(
            copy.size(), index -> createRequest(key.apply(copy.get(index)), copy.get(index)));
    Invocable method =
        () -> {
          work.run(batch.getExecution().getItemIndexes().stream().map(copy::get).toList());
          return null;
        };
    try {
      batch.execute(inner -> inner.intercept(method));
    } catch (Throwable e) {
      throw (X) e;
    }
  }

  private IdempotentRequest createRequest(@Nullable Object key, @Nullable Object request) {
    recordClasses.verifyKey(key);
    RequestFactory factory = executor.getRequestFactory();
    CallIdentity identity = factory.resolveIdentity(null, !scope.isEmpty());
    RecordId id =
        factory.createRecordId(scope.isEmpty() ? factory.getDefaultScope(identity) : scope, key);
    return factory.createRequest(
        id,
        identity,
        factory.createContent(REQUEST_TYPE, new @Nullable Object[] {request}),
        _ -> false);
  }

  @Override
  public Operation<T> inScope(Object scope) {
    recordClasses.verifyScope(scope);
    return new DefaultOperation<>(
        executor, recordClasses, executor.getRequestFactory().convertScope(scope));
  }
}
