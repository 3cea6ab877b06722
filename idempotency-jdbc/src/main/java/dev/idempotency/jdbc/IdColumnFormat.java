package dev.idempotency.jdbc;

import dev.idempotency.spi.RecordId;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Formats the columns {@code operation}, {@code scope} and {@code idempotency_key}. Only operators
 * read them; statements find a row by its digest.
 *
 * @param asciiOnly whether to write non-ASCII characters as Java Unicode escapes, because the
 *     encoding of the database, table or connection lacks some characters
 * @param maxLength the width of the columns, in code points
 */
record IdColumnFormat(boolean asciiOnly, int maxLength) {

  static final int DEFAULT_LENGTH = 255;

  private static final Pattern ESCAPE = Pattern.compile("\\\\u(\\p{XDigit}{4})");

  String format(String part) {
    String text = truncate(part, DEFAULT_LENGTH);
    return asciiOnly ? truncate(escape(text), maxLength) : text;
  }

  /** Returns true if the scope or the key fits its column only before it is escaped. */
  boolean isTruncatedByEscapes(RecordId id) {
    return asciiOnly
        && Stream.of(id.scope(), id.key())
            .anyMatch(part -> escape(truncate(part, DEFAULT_LENGTH)).length() > maxLength);
  }

  /**
   * Returns the id that has {@code digest}, with each column either literal or escaped. Empty if a
   * column is truncated, or if the table's collation matched another operation.
   */
  static Optional<RecordId> parse(byte[] digest, String operation, String scope, String key) {
    return Stream.of(scope, unescape(scope))
        .flatMap(scopeText ->
            Stream.of(key, unescape(key))
                .map(keyText -> new RecordId(operation, scopeText, keyText)))
        .filter(id -> Arrays.equals(id.digest(), digest))
        .findFirst();
  }

  private static String escape(String text) {
    if (text.chars().allMatch(character -> character < 0x80)) {
      return text;
    }
    StringBuilder escaped = new StringBuilder();
    text.chars()
        .forEach(character -> {
          if (character < 0x80 && character != '\\') {
            escaped.append((char) character);
          } else {
            escaped.append("\\u").append(HexFormat.of().toHexDigits((char) character));
          }
        });
    return escaped.toString();
  }

  private static String unescape(String text) {
    return ESCAPE
        .matcher(text)
        .replaceAll(escape ->
            Matcher.quoteReplacement(Character.toString(HexFormat.fromHexDigits(escape.group(1)))));
  }

  private static String truncate(String text, int maxCodePoints) {
    return text.codePointCount(0, text.length()) <= maxCodePoints
        ? text
        : text.substring(0, text.offsetByCodePoints(0, maxCodePoints));
  }
}
