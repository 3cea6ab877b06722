package dev.idempotency.spring.internal.transaction;

import java.util.Collection;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;
import org.springframework.transaction.reactive.GenericReactiveTransaction;

/**
 * Reports the savepoint rollbacks of {@code R2dbcTransactionManager}.
 *
 * <p>Spring has no callback for the creation of a reactive savepoint. It numbers the savepoints of
 * a connection consecutively, so a call is inside savepoint n if the connection's counter was at
 * least n when the call began. The counter and the name are private fields.
 */
final class R2dbcSavepoints implements TransactionExecutionListener {

  static final TransactionExecutionListener LISTENER = new R2dbcSavepoints();

  private static final String PACKAGE = "org.springframework.r2dbc.connection.";

  /** The callback of each connection holder whose transaction contains an idempotent call. */
  private static final Map<Object, IntConsumer> ROLLBACK_CALLBACKS = new ConcurrentHashMap<>();

  private R2dbcSavepoints() {}

  static boolean isR2dbcManager(Object manager) {
    return Stream.<Class<?>>iterate(manager.getClass(), Objects::nonNull, Class::getSuperclass)
        .anyMatch(type -> type.getName().equals(PACKAGE + "R2dbcTransactionManager"));
  }

  /** Returns the connection holder that was bound last, or null if there is none. */
  static @Nullable Object findConnectionHolder(Collection<Object> resources) {
    return resources.stream()
        .filter(R2dbcSavepoints::isConnectionHolder)
        .reduce((_, last) -> last)
        .orElse(null);
  }

  static boolean isConnectionHolder(Object resource) {
    return resource.getClass().getName().equals(PACKAGE + "ConnectionHolder");
  }

  /** Whether {@code resource} is a connection holder on which a transaction has begun. */
  static boolean hasTransaction(Object resource) {
    return isConnectionHolder(resource)
        && Boolean.TRUE.equals(readField(resource, "transactionActive"));
  }

  /** Returns the number of savepoints created so far on {@code connectionHolder}. */
  static int getSavepointCount(Object connectionHolder) {
    return readField(connectionHolder, "savepointCounter") instanceof Integer count ? count : 0;
  }

  /** Calls {@code callback} with the number of each savepoint that is rolled back. */
  static void subscribe(Object connectionHolder, IntConsumer callback) {
    ROLLBACK_CALLBACKS.put(connectionHolder, callback);
  }

  static void unsubscribe(Object connectionHolder) {
    ROLLBACK_CALLBACKS.remove(connectionHolder);
  }

  @Override
  public void afterRollback(TransactionExecution execution, @Nullable Throwable failure) {
    if (failure != null
        || !execution.isNested()
        || !(execution instanceof GenericReactiveTransaction nested)) {
      return;
    }
    Object holder = readField(nested.getTransaction(), "connectionHolder");
    IntConsumer callback = holder == null ? null : ROLLBACK_CALLBACKS.get(holder);
    if (callback != null
        && readField(nested.getTransaction(), "savepointName") instanceof String name) {
      callback.accept(Integer.parseInt(name.substring(name.lastIndexOf('_') + 1)));
    }
  }

  private static @Nullable Object readField(Object target, String name) {
    DirectFieldAccessor accessor = new DirectFieldAccessor(target);
    return accessor.isReadableProperty(name) ? accessor.getPropertyValue(name) : null;
  }
}
