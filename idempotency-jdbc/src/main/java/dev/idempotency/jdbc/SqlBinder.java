package dev.idempotency.jdbc;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Combines SQL constants with their arguments for one table. Values never become SQL text. */
final class SqlBinder {

  /** A statement on one line with the configured table name, and its text between placeholders. */
  private record ParsedSql(String text, List<String> segments) {}

  private final Map<String, ParsedSql> cache = new ConcurrentHashMap<>();
  private final String table;

  /**
   * @param table replaces {@code idempotency_record} in each statement
   */
  SqlBinder(String table) {
    this.table = table;
  }

  /** Takes one argument per {@code ?}. A {@link BoundSql} argument replaces its placeholder. */
  BoundSql bind(String sql, @Nullable Object... arguments) {
    ParsedSql parsed = cache.computeIfAbsent(sql, this::parse);
    if (Arrays.stream(arguments).noneMatch(BoundSql.class::isInstance)) {
      return new BoundSql(parsed.text, Arrays.asList(arguments));
    }
    StringBuilder text = new StringBuilder(2 * parsed.text.length());
    List<@Nullable Object> values = new ArrayList<>();
    for (int index = 0; index < arguments.length; index++) {
      text.append(parsed.segments.get(index));
      if (arguments[index] instanceof BoundSql fragment) {
        text.append(fragment.text());
        values.addAll(fragment.values());
      } else {
        text.append('?');
        values.add(arguments[index]);
      }
    }
    return new BoundSql(text.append(parsed.segments.get(arguments.length)).toString(), values);
  }

  private ParsedSql parse(String sql) {
    List<String> segments =
        Arrays.stream(sql.strip().replaceAll("\\s+", " ").split("\\?", -1))
            .map(segment -> segment.replace(TableName.DEFAULT, table))
            .toList();
    return new ParsedSql(String.join("?", segments), segments);
  }
}
