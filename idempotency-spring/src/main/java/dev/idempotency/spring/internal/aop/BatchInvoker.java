package dev.idempotency.spring.internal.aop;

import static java.util.Objects.requireNonNull;

import dev.idempotency.internal.execution.BatchInvocation;
import dev.idempotency.internal.execution.OperationExecutor;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;

/**
 * Invokes an {@code @IdempotentBatch} method. The request of each item is created from the
 * arguments, with the list replaced by that item.
 *
 * @param listParameterIndex the index of the {@code List} parameter
 */
public record BatchInvoker(
    OperationExecutor executor, MethodRequestFactory requestFactory, int listParameterIndex)
    implements MethodInvoker {

  @Override
  public @Nullable Object invoke(MethodInvocation invocation, AdviceChain chain) throws Throwable {
    List<?> items = copyItems(invocation);
    BatchInvocation batch = createBatch(items, invocation.getArguments());
    batch.execute(innerInterceptor ->
        chain.proceed(inner ->
            innerInterceptor.intercept(
                () -> proceed(inner, items, batch.getExecution().getItemIndexes()))));
    return null;
  }

  public List<?> copyItems(MethodInvocation invocation) {
    return new ArrayList<>(
        requireNonNull(
            (List<?>) invocation.getArguments()[listParameterIndex],
            () -> "The List argument of %s must not be null".formatted(invocation.getMethod())));
  }

  public BatchInvocation createBatch(List<?> items, @Nullable Object[] arguments) {
    return executor.createBatch(
        items.size(),
        i ->
            requireNonNull(
                requestFactory.createRequest(replaceListArgument(arguments, items.get(i)))));
  }

  public @Nullable Object proceed(
      MethodInvocation inner, List<?> items, List<Integer> unprocessedIndexes) throws Throwable {
    List<?> unprocessedItems =
        unprocessedIndexes.stream()
            .map(items::get)
            .collect(Collectors.toCollection(ArrayList::new));
    return ((ProxyMethodInvocation) inner)
        .invocableClone(replaceListArgument(inner.getArguments(), unprocessedItems))
        .proceed();
  }

  public @Nullable Object[] replaceListArgument(
      @Nullable Object[] arguments, @Nullable Object replacement) {
    @Nullable Object[] copy = arguments.clone();
    copy[listParameterIndex] = replacement;
    return copy;
  }
}
