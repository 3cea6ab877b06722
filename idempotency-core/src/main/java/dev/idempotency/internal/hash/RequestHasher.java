package dev.idempotency.internal.hash;

import dev.idempotency.UnhashableRequestException;
import java.lang.reflect.Type;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Computes the request hash: SHA-256 over a canonical form of the arguments' fields.
 *
 * <p>Equal requests have the same hash in every JVM, and different requests have different
 * canonical forms. A value without a stable form is rejected. Instances are thread-safe and cache
 * class metadata, so reuse them.
 */
public final class RequestHasher {

  private final ValueHasherRegistry registry = new ValueHasherRegistry();
  private final int maxDepth;

  /** Creates a hasher that rejects objects and collections nested deeper than {@code maxDepth}. */
  public RequestHasher(int maxDepth) {
    if (maxDepth < 1) {
      throw new IllegalArgumentException(
          "idempotency.limits.max-depth must be at least 1, but is " + maxDepth);
    }
    this.maxDepth = maxDepth;
  }

  /**
   * Returns the 32-byte version 2 hash of a request. It never equals a version 1 hash.
   *
   * @param identity the values that identify the caller and the tenant
   * @param declaredTypes the declared type of each value, constant for an operation. A runtime
   *     class is hashed only if it differs from the declared type, so never pass {@code
   *     value.getClass()}; pass {@code Object.class} if the type is unknown.
   * @throws UnhashableRequestException if a value has no stable form, or exceeds a limit
   */
  public byte[] hash(
      List<@Nullable Object> identity, Type[] declaredTypes, @Nullable Object[] values) {
    Consumer<HashContext> identityWriter =
        context -> {
          context.getWriter().writeTag(HashTag.VERSION_2);
          for (Object part : identity) {
            writeArgument(part, Object.class, 0, context);
          }
        };
    return hashRequest(identityWriter, declaredTypes, values, new HashContext(maxDepth, true));
  }

  /**
   * Returns the version 1 hash of a request, in which {@code caller} is the only identity and
   * primitive fields are included even at their default value.
   */
  public byte[] hashVersion1(
      @Nullable String caller, Type[] declaredTypes, @Nullable Object[] values) {
    return hashWithCaller(caller, declaredTypes, values, false);
  }

  /**
   * Returns the value of {@code #requestHash}: the version 1 hash, but without primitive fields at
   * their default value, so that adding such a field does not change it.
   */
  public byte[] hashForKey(
      @Nullable String caller, Type[] declaredTypes, @Nullable Object[] values) {
    return hashWithCaller(caller, declaredTypes, values, true);
  }

  private byte[] hashWithCaller(
      @Nullable String caller,
      Type[] declaredTypes,
      @Nullable Object[] values,
      boolean omitsDefaults) {
    return hashRequest(
        context -> writeArgument(caller, String.class, 0, context),
        declaredTypes,
        values,
        new HashContext(maxDepth, omitsDefaults));
  }

  private byte[] hashRequest(
      Consumer<HashContext> identityWriter,
      Type[] declaredTypes,
      @Nullable Object[] values,
      HashContext context) {
    if (declaredTypes.length != values.length) {
      throw new IllegalArgumentException(
          "values has length %d, but declaredTypes has length %d; pass one type per value"
              .formatted(values.length, declaredTypes.length));
    }
    try {
      identityWriter.accept(context);
      for (int i = 0; i < values.length; i++) {
        writeArgument(values[i], declaredTypes[i], i, context);
      }
      return context.finishHash();
    } catch (HashingException e) {
      throw e.toRequestException();
    } catch (UnhashableRequestException e) {
      if (!context.hasFoundCycle() || context.getGraph() != null) {
        throw e;
      }
      return hashRequest(identityWriter, declaredTypes, values, context.createGraphContext());
    }
  }

  private void writeArgument(
      @Nullable Object value, Type declaredType, int index, HashContext context) {
    try {
      registry.getParameterHasher(declaredType).write(value, context);
    } catch (RuntimeException e) {
      throw HashingException.wrap(e).toRequestException(index, declaredType);
    } catch (StackOverflowError _) {
      throw new HashingException(
              "nesting overflowed the thread's stack",
              "Reduce the nesting and lower idempotency.limits.max-depth")
          .toRequestException(index, declaredType);
    }
  }
}
