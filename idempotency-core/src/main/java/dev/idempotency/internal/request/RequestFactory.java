package dev.idempotency.internal.request;

import dev.idempotency.internal.hash.RequestHasher;
import dev.idempotency.spi.RecordId;
import java.lang.reflect.Type;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Creates the identities, record ids and request hashes of one operation's calls. */
public final class RequestFactory {

  private final String operation;
  private final boolean shared;
  private final int maxKeyLength;
  private final RequestHasher hasher;
  private final IdentityResolver identityResolver;

  public RequestFactory(
      String operation,
      boolean shared,
      int maxKeyLength,
      RequestHasher hasher,
      IdentityResolver identityResolver) {
    this.operation = operation;
    this.shared = shared;
    this.maxKeyLength = maxKeyLength;
    this.hasher = hasher;
    this.identityResolver = identityResolver;
  }

  /** Whether callers share outcomes. */
  public boolean isShared() {
    return shared;
  }

  /**
   * Returns the identity that counts for a call. With {@code shared} it has no caller. With both
   * {@code shared} and a {@code scope} it is empty, since the scope then defines who shares.
   *
   * @param resolved the identity if the adapter has resolved it, or null to resolve it now
   * @param hasScope whether the operation declares a {@code scope}
   */
  public CallIdentity resolveIdentity(@Nullable CallIdentity resolved, boolean hasScope) {
    if (shared && hasScope) {
      return CallIdentity.NONE;
    }
    Caller override = CallerOverride.find();
    CallIdentity identity =
        resolved != null ? resolved : identityResolver.resolveIdentity(shared || override != null);
    if (override != null) {
      identity = identity.withCaller(override);
    }
    if (!shared && identity.callerFailure() != null) {
      throw identity.callerFailure();
    }
    return shared ? identity.withCaller(null) : identity;
  }

  /** Returns the text of a scope, or throws if {@code scope} is not valid. */
  public String convertScope(@Nullable Object scope) {
    return KeyConverter.convert(scope, "scope", operation, maxKeyLength);
  }

  /** Returns the scope of an operation that declares none: the tenant, or the empty string. */
  public String getDefaultScope(CallIdentity identity) {
    verifyDefaultScope();
    return identity.tenant() == null ? "" : convertScope(identity.tenant());
  }

  /** Throws if calls that declare no scope could cross a tenant boundary. */
  public void verifyDefaultScope() {
    if (!shared) {
      identityResolver.verifyUnscopedOperation(operation);
    }
  }

  /** Returns the id of a record, or throws if {@code key} is not valid. */
  public RecordId createRecordId(String scope, @Nullable Object key) {
    return new RecordId(
        operation, scope, KeyConverter.convert(key, "key", operation, maxKeyLength));
  }

  /** Returns the content that consists of {@code values}, declared as {@code types}. */
  public RequestContent createContent(Type[] types, @Nullable Object[] values) {
    return new RequestContent() {
      @Override
      public byte[] computeHash(CallIdentity identity) {
        return hasher.hash(toHashInput(identity), types, values);
      }

      @Override
      public byte[] computeKeyHash(@Nullable String caller) {
        return hasher.hashForKey(caller, types, values);
      }

      @Override
      public List<byte[]> computeVersion1Hashes(@Nullable String caller) {
        return List.of(hasher.hashVersion1(caller, types, values));
      }
    };
  }

  /** Creates a request. Its version 1 hashes are computed only if a stored hash differs. */
  public IdempotentRequest createRequest(
      RecordId id,
      CallIdentity identity,
      RequestContent content,
      Predicate<@Nullable Object> unless) {
    return new IdempotentRequest(
        id,
        content.computeHash(identity),
        () -> content.computeVersion1Hashes(identity.getVersion1Caller()),
        unless);
  }

  /** The order of these values is part of the stored format. */
  private static List<@Nullable Object> toHashInput(CallIdentity identity) {
    Caller caller = identity.caller();
    Map<String, Object> boundaries = identity.boundaries();
    return Arrays.asList(
        caller == null ? null : caller.name(),
        caller == null ? null : caller.namespace(),
        identity.tenant(),
        boundaries.isEmpty() ? null : boundaries);
  }
}
