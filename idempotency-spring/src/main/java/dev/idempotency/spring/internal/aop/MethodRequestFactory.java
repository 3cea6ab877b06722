package dev.idempotency.spring.internal.aop;

import dev.idempotency.Idempotent;
import dev.idempotency.InvalidIdempotencyKeyException;
import dev.idempotency.internal.execution.OperationExecutor;
import dev.idempotency.internal.request.CallIdentity;
import dev.idempotency.internal.request.Caller;
import dev.idempotency.internal.request.GeneratedIds;
import dev.idempotency.internal.request.IdempotentRequest;
import dev.idempotency.internal.request.KeyConverter;
import dev.idempotency.internal.request.RequestContent;
import dev.idempotency.internal.request.RequestFactory;
import dev.idempotency.spi.RecordId;
import java.lang.reflect.Type;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Creates the {@link IdempotentRequest} for each call of one method. */
public record MethodRequestFactory(
    OperationExecutor executor,
    Idempotent annotation,
    HashedArgumentSelector argumentSelector,
    IdempotentExpressionEvaluator expressions) {

  private static final Type[] FINGERPRINT_TYPES = {Object.class};

  /** Returns null if the key is optional and the call has none. */
  public @Nullable IdempotentRequest createRequest(@Nullable Object[] arguments) {
    return createRequest(arguments, null, createContent(arguments));
  }

  /**
   * Returns null if the key is optional and the call has none.
   *
   * @param resolvedIdentity the identity if it is already resolved, or null to resolve it now
   */
  public @Nullable IdempotentRequest createRequest(
      @Nullable Object[] arguments,
      @Nullable CallIdentity resolvedIdentity,
      RequestContent content) {
    RequestFactory factory = executor.getRequestFactory();
    Object key =
        expressions.isKeyedByRequestHash() ? null : expressions.evaluateKey(arguments, null);
    // The annotation is read last, because each attribute of a merged one costs a reflective call.
    if (KeyConverter.isAbsent(key)
        && !expressions.isKeyedByRequestHash()
        && !annotation.required()) {
      return null; // A call without a key needs no identity.
    }
    CallIdentity identity = resolveIdentity(arguments, resolvedIdentity);
    String idCaller = identity.getRecordIdCaller(expressions.hasScope());
    if (expressions.isKeyedByRequestHash()) {
      key = expressions.evaluateKey(arguments, content.computeKeyHash(idCaller));
      if (KeyConverter.isAbsent(key) && !annotation.required()) {
        return null;
      }
    }
    RecordId id = factory.createRecordId(resolveScope(arguments, identity), key);
    if (expressions.isKeyedByRequestHash()
        && idCaller == null
        && !expressions.hasScope()
        && !annotation.shared()) {
      throw new InvalidIdempotencyKeyException(
          ("%s is keyed by #requestHash, but this call has no caller, so its key could collide with another client's."
                  + " Authenticate the caller, or set scope, or set shared = true.")
              .formatted(id.operation()));
    }
    IdempotentRequest request =
        factory.createRequest(id, identity, content, expressions.createUnlessPredicate(arguments));
    if (!expressions.isKeyedByRequestHash()) {
      return request;
    }
    Object version1Key =
        expressions.evaluateKey(arguments, content.computeVersion1Hashes(idCaller).getFirst());
    return request.withIds(id, factory.createRecordId(id.scope(), version1Key));
  }

  /** Returns {@code request} with the unassigned id fields of {@code arguments}, if it has any. */
  IdempotentRequest addGeneratedIds(IdempotentRequest request, @Nullable Object[] arguments) {
    GeneratedIds ids =
        GeneratedIds.findUnassigned(
            argumentSelector.selectHashedArguments(arguments), !expressions.hasFingerprint());
    return ids == null ? request : request.withGeneratedIds(ids);
  }

  CallIdentity resolveIdentity(
      @Nullable Object[] arguments, @Nullable CallIdentity resolvedIdentity) {
    CallIdentity identity =
        executor.getRequestFactory().resolveIdentity(resolvedIdentity, expressions.hasScope());
    if (identity.getVersion1Caller() != null || executor.getRequestFactory().isShared()) {
      return identity;
    }
    Caller principal = argumentSelector.findCaller(arguments);
    return principal == null ? identity : identity.withCaller(principal);
  }

  public String resolveScope(@Nullable Object[] arguments, CallIdentity identity) {
    RequestFactory factory = executor.getRequestFactory();
    return expressions.hasScope()
        ? factory.convertScope(expressions.evaluateScope(arguments))
        : factory.getDefaultScope(identity);
  }

  /** Returns the hashed arguments or the fingerprint, which is evaluated only when it is hashed. */
  public RequestContent createContent(@Nullable Object[] arguments) {
    return createContent(arguments, arguments);
  }

  /** Returns the content, with {@code version1Arguments} as the input of version 1 of the hash. */
  public RequestContent createContent(
      @Nullable Object[] arguments, @Nullable Object[] version1Arguments) {
    return new RequestContent() {
      @Override
      public byte[] computeHash(CallIdentity identity) {
        return evaluateContent(arguments).computeHash(identity);
      }

      @Override
      public byte[] computeKeyHash(@Nullable String caller) {
        return evaluateContent(version1Arguments).computeKeyHash(caller);
      }

      @Override
      public List<byte[]> computeVersion1Hashes(@Nullable String caller) {
        return evaluateContent(version1Arguments).computeVersion1Hashes(caller);
      }
    };
  }

  private RequestContent evaluateContent(@Nullable Object[] arguments) {
    RequestFactory factory = executor.getRequestFactory();
    return expressions.hasFingerprint()
        ? factory.createContent(
            FINGERPRINT_TYPES,
            new @Nullable Object[] {
              argumentSelector.extractPayload(expressions.evaluateFingerprint(arguments))
            })
        : factory.createContent(
            argumentSelector.getHashedTypes(), argumentSelector.selectHashedArguments(arguments));
  }
}
