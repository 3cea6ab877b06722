package dev.idempotency;

import java.lang.reflect.Type;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Guards work without an annotation. With the starter, this is a bean.
 *
 * <pre>{@code
 * Operation<Receipt> place = idempotency.operation("orders.place", Receipt.class);
 * Receipt receipt = place.execute(order.id(), order, () -> orders.place(order));
 * }</pre>
 *
 * <p>Create each operation once and reuse it. Its options and result type are validated then.
 */
public interface Idempotency {

  /**
   * Returns an operation whose result type may be generic.
   *
   * @param options changes the defaults
   * @throws IdempotencyConfigurationException if the operation cannot provide its guarantee
   */
  <T extends @Nullable Object> Operation<T> operation(
      String name, Type resultType, Consumer<OperationOptions> options);

  /** Returns an operation with options of its own. */
  default <T> Operation<T> operation(
      String name, Class<T> resultType, Consumer<OperationOptions> options) {
    return operation(name, (Type) resultType, options);
  }

  /** Returns an operation with the default options. */
  default <T> Operation<T> operation(String name, Class<T> resultType) {
    return operation(name, resultType, _ -> {});
  }

  /** Returns an operation that has no result. */
  default Operation<@Nullable Void> operation(String name) {
    return operation(name, (Type) Void.class, _ -> {});
  }
}
