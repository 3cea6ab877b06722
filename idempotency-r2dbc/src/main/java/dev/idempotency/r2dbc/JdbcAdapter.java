package dev.idempotency.r2dbc;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import org.jspecify.annotations.Nullable;

/**
 * Implements those methods of a {@code java.sql} interface that the JDBC store and its pool call.
 * Any other method throws.
 */
abstract class JdbcAdapter implements InvocationHandler {

  private static final Object[] NO_ARGUMENTS = {};

  /** Returns the result of the method {@code name}, which is ignored if the method is void. */
  abstract @Nullable Object invokeMethod(String name, Object[] arguments) throws SQLException;

  final <T> T createProxy(Class<T> type) {
    return type.cast(
        Proxy.newProxyInstance(JdbcAdapter.class.getClassLoader(), new Class<?>[] {type}, this));
  }

  @Override
  @SuppressWarnings("ReferenceEquality") // A proxy is equal only to itself.
  public final @Nullable Object invoke(Object proxy, Method method, Object @Nullable [] arguments)
      throws SQLException {
    Object[] values = arguments == null ? NO_ARGUMENTS : arguments;
    return switch (method.getName()) {
      case "equals" -> proxy == values[0];
      case "hashCode" -> hashCode();
      case "toString" -> toString();
      case "isWrapperFor" -> false;
      case "getWarnings", "clearWarnings" -> null;
      default -> invokeMethod(method.getName(), values);
    };
  }

  final SQLException createUnsupportedException(String name) {
    return new SQLFeatureNotSupportedException(
        "%s does not implement %s".formatted(getClass().getName(), name), "0A000");
  }
}
