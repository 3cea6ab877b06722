package dev.idempotency.spring.internal.messaging;

import static java.util.Objects.requireNonNull;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.internal.execution.BatchInvocation;
import dev.idempotency.internal.execution.OperationExecutor;
import dev.idempotency.internal.request.CallIdentity;
import dev.idempotency.internal.request.IdempotentRequest;
import dev.idempotency.internal.request.RequestContent;
import dev.idempotency.spring.internal.aop.BatchInvoker;
import dev.idempotency.spring.internal.aop.MethodInvoker;
import dev.idempotency.spring.internal.aop.MethodRequestFactory;
import dev.idempotency.spring.internal.aop.SyncInvoker;
import dev.idempotency.spring.internal.identity.SpringIdentityResolver;
import dev.idempotency.spring.internal.transaction.SpringTransactionProvider;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;

/**
 * Invokes a message listener. A call that does not come from a container goes directly to {@code
 * delegate}.
 */
record ListenerInvoker(
    MethodInvoker delegate,
    SpringTransactionProvider transactions,
    SpringIdentityResolver identityResolver)
    implements MethodInvoker {

  @Override
  public @Nullable Object invoke(MethodInvocation invocation, AdviceChain chain) throws Throwable {
    DeliveryContext delivery = DeliveryContext.getCurrent();
    if (delivery != null) {
      delivery.decorateArguments(invocation);
    }
    if (delivery != null && delegate instanceof BatchInvoker invoker) {
      invokeBatch(invoker, delivery, invocation, chain);
      return null;
    }
    if (delivery != null && delegate instanceof SyncInvoker invoker) {
      Class<?> returnType = invocation.getMethod().getReturnType();
      return delivery.executeSingle(
          transactions,
          () -> invokeSingle(invoker, delivery, invocation, chain),
          returnType == void.class || (!returnType.isPrimitive() && delivery.acceptsNullResult()));
    }
    return delegate.invoke(invocation, chain);
  }

  private @Nullable Object invokeSingle(
      SyncInvoker invoker, DeliveryContext delivery, MethodInvocation invocation, AdviceChain chain)
      throws Throwable {
    OperationExecutor executor = invoker.executor();
    IdempotentRequest request =
        createRequest(
            invoker.requestFactory(),
            invocation.getArguments(),
            mergeHeaders(readHashedHeaders(invoker.requestFactory(), delivery)));
    if (request == null) {
      return chain.proceed(
          inner -> executor.executeUnguarded(() -> delivery.invokeListener(inner::proceed)));
    }
    // A rejection does not show whether the first call will succeed, so it cannot be acknowledged.
    return executor.execute(
        request
            .withoutRejection()
            .withUnless(request.unless().or(_ -> delivery.hasRejectedItems())),
        innerInterceptor ->
            chain.proceed(inner ->
                innerInterceptor.intercept(() -> delivery.invokeListener(inner::proceed))));
  }

  /** Returns the hashed headers of each message. */
  private List<Map<String, Object>> readHashedHeaders(
      MethodRequestFactory requestFactory, DeliveryContext delivery) {
    // Only its scope separates the tenants of a shared operation that has one.
    if (requestFactory.annotation().shared() && requestFactory.expressions().hasScope()) {
      return List.of();
    }
    List<Map<String, Object>> headersByMessage = new ArrayList<>();
    for (Function<String, List<String>> message : delivery.getMessageHeaders()) {
      Map<String, Object> headers = new HashMap<>();
      identityResolver.addHashedHeaders(headers, message);
      headersByMessage.add(headers);
    }
    return List.copyOf(headersByMessage);
  }

  /** Returns the headers of one request that consists of all messages. */
  private static Map<String, Object> mergeHeaders(List<Map<String, Object>> headersByMessage) {
    if (haveDifferentValues(headersByMessage)) {
      return Map.of("headers", headersByMessage);
    }
    return headersByMessage.isEmpty() ? Map.of() : headersByMessage.getFirst();
  }

  private static boolean haveDifferentValues(List<Map<String, Object>> headersByMessage) {
    return headersByMessage.stream().anyMatch(each -> !each.equals(headersByMessage.getFirst()));
  }

  private static @Nullable IdempotentRequest createRequest(
      MethodRequestFactory requestFactory,
      @Nullable Object[] arguments,
      Map<String, Object> headers) {
    RequestContent content = requestFactory.createContent(arguments);
    return requestFactory.createRequest(
        arguments, null, headers.isEmpty() ? content : new MessageContent(content, headers));
  }

  /** Hashes a message's {@code headers} in the same way as those of an HTTP request. */
  private record MessageContent(RequestContent body, Map<String, Object> headers)
      implements RequestContent {

    @Override
    public byte[] computeHash(CallIdentity identity) {
      return body.computeHash(identity.orElse(new CallIdentity(null, null, headers)));
    }

    @Override
    public byte[] computeKeyHash(@Nullable String caller) {
      return body.computeKeyHash(caller);
    }

    @Override
    public List<byte[]> computeVersion1Hashes(@Nullable String caller) {
      return body.computeVersion1Hashes(caller);
    }
  }

  private void invokeBatch(
      BatchInvoker invoker,
      DeliveryContext delivery,
      MethodInvocation invocation,
      AdviceChain chain)
      throws Throwable {
    List<?> items = invoker.copyItems(invocation);
    delivery.executeBatch(
        transactions,
        items,
        () -> createBatch(invoker, delivery, invocation, items),
        batch ->
            batch.execute(innerInterceptor ->
                chain.proceed(inner ->
                    innerInterceptor.intercept(() ->
                        delivery.invokeListener(
                            batch, indexes -> invoker.proceed(inner, items, indexes))))));
  }

  private BatchInvocation createBatch(
      BatchInvoker invoker, DeliveryContext delivery, MethodInvocation invocation, List<?> items) {
    List<Map<String, Object>> headers =
        mapHeadersToItems(
            readHashedHeaders(invoker.requestFactory(), delivery), items.size(), invocation);
    return invoker
        .executor()
        .createBatch(
            items.size(),
            index ->
                requireNonNull(
                    createRequest(
                        invoker.requestFactory(),
                        invoker.replaceListArgument(invocation.getArguments(), items.get(index)),
                        headers.get(index))));
  }

  private static List<Map<String, Object>> mapHeadersToItems(
      List<Map<String, Object>> headersByMessage, int itemCount, MethodInvocation invocation) {
    if (headersByMessage.size() == itemCount) {
      return headersByMessage;
    }
    if (itemCount > 0 && haveDifferentValues(headersByMessage)) {
      throw new IdempotencyConfigurationException(
          "%s received %d items from %d messages with different tenant headers, so the tenant of an item is unknown."
              .formatted(invocation.getMethod(), itemCount, headersByMessage.size()),
          "Pass one item per message to the listener, or put the tenant into scope and set shared = true.");
    }
    return Collections.nCopies(itemCount, mergeHeaders(headersByMessage));
  }
}
