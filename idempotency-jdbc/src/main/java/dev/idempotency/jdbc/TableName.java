package dev.idempotency.jdbc;

import dev.idempotency.spi.StoreConfigurationException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A table name that needs no quotes in SQL. */
record TableName(@Nullable String schema, String name) {

  static final String DEFAULT = "idempotency_record";

  /** With the index's suffix, 56 characters are within PostgreSQL's limit of 63. */
  private static final Pattern UNQUOTED_NAME =
      Pattern.compile("(?:([A-Za-z_]\\w{0,62})\\.)?([A-Za-z_]\\w{0,55})");

  static TableName parse(String text) {
    Matcher parts = UNQUOTED_NAME.matcher(text);
    if (!parts.matches()) {
      throw new StoreConfigurationException(
          "The table name '%s' is invalid.".formatted(text.replaceAll("\\p{Cntrl}", "?")),
          "Set idempotency.jdbc.table-name to at most 56 ASCII letters, digits and underscores,"
              + " not starting with a digit, optionally prefixed by a schema and a dot.",
          null);
    }
    return new TableName(parts.group(1), parts.group(2));
  }

  /** Returns the name in {@code currentSchema}, which is enclosed in {@code quote}. */
  String qualify(@Nullable String currentSchema, String quote) {
    return currentSchema == null
        ? toString()
        : quote + currentSchema.replace(quote, quote + quote) + quote + "." + name;
  }

  @Override
  public String toString() {
    return schema == null ? name : schema + "." + name;
  }
}
