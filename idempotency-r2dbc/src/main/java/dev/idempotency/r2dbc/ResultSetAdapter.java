package dev.idempotency.r2dbc;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Presents buffered rows as a {@link java.sql.ResultSet} whose columns are read by index. */
final class ResultSetAdapter extends JdbcAdapter {

  private final List<@Nullable Object[]> rows;
  private int rowIndex = -1;
  private boolean wasNull;

  ResultSetAdapter(List<@Nullable Object[]> rows) {
    this.rows = rows;
  }

  @Override
  @Nullable Object invokeMethod(String name, Object[] arguments) throws SQLException {
    return switch (name) {
      case "next" -> ++rowIndex < rows.size();
      case "wasNull" -> wasNull;
      case "getBytes" -> readColumn(arguments);
      case "getString" -> toText(readColumn(arguments));
      case "getBoolean" -> toLong(readColumn(arguments)) != 0;
      case "getLong" -> toLong(readColumn(arguments));
      case "getInt" -> Math.toIntExact(toLong(readColumn(arguments)));
      case "close" -> null;
      default -> throw createUnsupportedException(name);
    };
  }

  private @Nullable Object readColumn(Object[] arguments) {
    Object value = rows.get(rowIndex)[(int) arguments[0] - 1];
    wasNull = value == null;
    return value;
  }

  /** A driver may return a column with a binary collation as bytes. */
  private static @Nullable Object toText(@Nullable Object value) {
    return value instanceof byte[] bytes ? new String(bytes, UTF_8) : value;
  }

  private static long toLong(@Nullable Object value) {
    return switch (value) {
      case null -> 0;
      case Boolean flag -> flag ? 1 : 0;
      default -> ((Number) value).longValue();
    };
  }
}
