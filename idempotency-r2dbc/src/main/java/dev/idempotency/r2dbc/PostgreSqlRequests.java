package dev.idempotency.r2dbc;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.idempotency.r2dbc.R2dbcRequest.NullValue;
import io.r2dbc.postgresql.codec.PostgresqlObjectId;
import io.r2dbc.spi.Parameters;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Iterator;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Converts a request with {@code ?} placeholders to a form that r2dbc-postgresql accepts. That
 * driver binds parameters only to a single statement.
 */
final class PostgreSqlRequests {

  private static final HexFormat HEX = HexFormat.of();

  private PostgreSqlRequests() {}

  /**
   * Returns one query with literals. It takes one round trip, and no concurrent statement of the
   * application can come between a savepoint and the statement that it protects.
   */
  static R2dbcRequest inlineValues(R2dbcRequest request) {
    Iterator<Object> values = request.values().iterator();
    return R2dbcRequest.of(replacePlaceholders(request.sql(), () -> formatLiteral(values.next())));
  }

  /** Returns one request per statement, unless there is nothing to bind. */
  static List<R2dbcRequest> splitAndBind(R2dbcRequest request) {
    if (request.values().isEmpty()) {
      return List.of(request);
    }
    Iterator<Object> values = request.values().iterator();
    List<R2dbcRequest> statements = new ArrayList<>();
    for (String statement : split(request.sql(), ';')) {
      List<Object> bound = new ArrayList<>();
      String sql =
          replacePlaceholders(
              statement,
              () -> {
                bound.add(toDriverValue(values.next()));
                return "$" + bound.size();
              });
      statements.add(new R2dbcRequest(sql, bound));
    }
    return List.copyOf(statements);
  }

  private static String replacePlaceholders(String sql, Supplier<String> replacement) {
    List<String> segments = split(sql, '?');
    StringBuilder text = new StringBuilder(segments.getFirst());
    for (String segment : segments.subList(1, segments.size())) {
      text.append(replacement.get()).append(segment);
    }
    return text.toString();
  }

  /** The driver has no encoding for an array of byte arrays, so it gets that array's text form. */
  private static Object toDriverValue(Object value) {
    return value instanceof byte[][] array
        ? Parameters.in(PostgresqlObjectId.BYTEA_ARRAY, formatArray(array))
        : value;
  }

  /** Skips quoted text, because the name of a schema may contain {@code separator}. */
  private static List<String> split(String sql, char separator) {
    List<String> segments = new ArrayList<>();
    int start = 0;
    char openQuote = 0;
    for (int index = 0; index < sql.length(); index++) {
      char character = sql.charAt(index);
      if (openQuote != 0) {
        openQuote = character == openQuote ? 0 : openQuote;
      } else if (character == '\'' || character == '"') {
        openQuote = character;
      } else if (character == separator) {
        segments.add(sql.substring(start, index));
        start = index + 1;
      }
    }
    segments.add(sql.substring(start));
    return segments;
  }

  private static String formatLiteral(Object value) {
    return switch (value) {
      case NullValue(Class<?> type) -> type == Long.class ? "NULL::int8" : "NULL::text";
      case Long number -> "'" + number + "'::int8";
      case byte[] bytes -> "E'\\\\x" + HEX.formatHex(bytes) + "'::bytea";
      case Object[] array -> quote(formatArray(array)); // Each statement casts its arrays.
      default -> quote((String) value) + "::text";
    };
  }

  private static String formatArray(Object[] array) {
    return Arrays.stream(array)
        .map(PostgreSqlRequests::formatElement)
        .collect(Collectors.joining(",", "{", "}"));
  }

  private static String formatElement(@Nullable Object element) {
    return switch (element) {
      case null -> "NULL";
      case byte[] bytes -> "\"\\\\x" + HEX.formatHex(bytes) + '"';
      case String text -> '"' + text.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
      default -> element.toString();
    };
  }

  /**
   * Writes each byte other than an ASCII letter or digit as an escape. No value can then end the
   * literal, whatever the session's settings and encoding are.
   */
  private static String quote(String text) {
    StringBuilder literal = new StringBuilder(text.length() + 16).append("E'");
    for (byte octet : text.getBytes(UTF_8)) {
      if (octet > 0 && Character.isLetterOrDigit(octet)) {
        literal.append((char) octet);
      } else {
        literal.append("\\x").append(HEX.toHighHexDigit(octet)).append(HEX.toLowHexDigit(octet));
      }
    }
    return literal.append('\'').toString();
  }
}
