package dev.idempotency.redis;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The result of one item of a list: either a value or the failure of its request. */
record RedisItemResult<R>(@Nullable R value, @Nullable RuntimeException failure) {

  static <R> RedisItemResult<R> ofValue(R value) {
    return new RedisItemResult<>(value, null);
  }

  static <R> List<RedisItemResult<R>> ofFailure(RuntimeException failure, int itemCount) {
    return Collections.nCopies(itemCount, new RedisItemResult<>(null, failure));
  }

  /** Returns the values, with {@code fallback} for each failure. Throws if all items failed. */
  static <R> List<R> getValues(
      List<RedisItemResult<R>> results, Function<RuntimeException, R> fallback) {
    List<R> values = new ArrayList<>(results.size());
    int failureCount = 0;
    for (RedisItemResult<R> result : results) {
      if (result.failure == null) {
        values.add(requireNonNull(result.value));
      } else if (++failureCount == results.size()) {
        throw result.failure;
      } else {
        values.add(fallback.apply(result.failure));
      }
    }
    return values;
  }

  /** Returns the values. Throws if any item failed. */
  static <R> List<R> getValues(List<RedisItemResult<R>> results) {
    return getValues(
        results,
        failure -> {
          throw failure;
        });
  }
}
