package dev.idempotency.internal.execution;

import dev.idempotency.InvalidIdempotencyKeyException;
import dev.idempotency.internal.request.CompositeKeys;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Restricts the keys or the scopes of a programmatic operation to the record classes of the first
 * one. No signature declares them, and the text of a record omits its class.
 */
final class RecordClassGuard {

  private final String operation;
  private final AtomicReference<@Nullable Set<Class<?>>> keyClasses = new AtomicReference<>();
  private final AtomicReference<@Nullable Set<Class<?>>> scopeClasses = new AtomicReference<>();

  RecordClassGuard(String operation) {
    this.operation = operation;
  }

  /** Throws if {@code key} has other record classes than an earlier key. */
  void verifyKey(@Nullable Object key) {
    verifyClasses(key, keyClasses);
  }

  /** Throws if {@code scope} has other record classes than an earlier scope. */
  void verifyScope(Object scope) {
    verifyClasses(scope, scopeClasses);
  }

  private void verifyClasses(
      @Nullable Object value, AtomicReference<@Nullable Set<Class<?>>> expected) {
    Set<Class<?>> actual = CompositeKeys.findRecordClasses(value);
    Set<Class<?>> earlier = actual.isEmpty() ? null : expected.compareAndExchange(null, actual);
    if (earlier != null && !earlier.equals(actual)) {
      throw new InvalidIdempotencyKeyException(
          "%s was called with records of %s and of %s, which get one key if their components are equal. Pass a list of the parts that starts with a name for the type."
              .formatted(operation, getNames(earlier), getNames(actual)));
    }
  }

  private static List<String> getNames(Set<Class<?>> classes) {
    return classes.stream().map(Class::getName).sorted().toList();
  }
}
