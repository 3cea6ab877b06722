package dev.idempotency.jdbc;

import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Types;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A statement, or a fragment of one, with a value for each placeholder. A null value is bound as a
 * BIGINT; use {@link #toNullableText} for a VARCHAR.
 */
record BoundSql(String text, List<@Nullable Object> values) {

  private enum TypedNull {
    VARCHAR
  }

  static Object toNullableText(@Nullable String value) {
    return value != null ? value : TypedNull.VARCHAR;
  }

  void setValues(PreparedStatement statement) throws SQLException {
    int index = 0;
    for (Object value : values) {
      index++;
      switch (value) {
        case null -> statement.setNull(index, Types.BIGINT);
        case byte[] bytes -> statement.setBytes(index, bytes);
        case Long number -> statement.setLong(index, number);
        case String string -> statement.setString(index, string);
        case TypedNull _ -> statement.setNull(index, Types.VARCHAR);
        case byte[][] array -> setArray(statement, index, "bytea", array);
        case Long[] array -> setArray(statement, index, "int8", array);
        case String[] array -> setArray(statement, index, "text", array);
        default -> statement.setObject(index, value);
      }
    }
  }

  /** Returns the approximate size of the request in bytes. */
  long estimateSize() {
    return text.length() + estimateSize(values);
  }

  private static long estimateSize(List<@Nullable Object> values) {
    long size = 0;
    for (Object value : values) {
      size +=
          switch (value) {
            case byte[] bytes -> bytes.length;
            case String string -> string.length();
            case Object[] array -> estimateSize(Arrays.asList(array));
            case null, default -> Long.BYTES;
          };
    }
    return size;
  }

  private static void setArray(PreparedStatement statement, int index, String type, Object[] array)
      throws SQLException {
    statement.setArray(index, statement.getConnection().createArrayOf(type, array));
  }
}
