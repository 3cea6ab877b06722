package dev.idempotency.spring.internal.web;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.InvalidIdempotencyKeyException;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Parses a key that is sent unquoted, or as an RFC 9651 string. */
record KeyHeaderParser(String name, int maxLength) {

  private static final Pattern TOKEN = Pattern.compile("[\\w!#$%&'*+.^`|~-]+");

  KeyHeaderParser {
    if (!TOKEN.matcher(name).matches()) {
      throw new IdempotencyConfigurationException(
          "idempotency.http.header is '%s', which is not a valid header name.".formatted(name),
          "Use letters, digits and hyphens, as in Idempotency-Key.");
    }
  }

  @Nullable String parseKey(List<String> lines, boolean required) {
    if (lines.isEmpty()) {
      if (required) {
        throw createException("is missing. Send a unique value, such as a UUID");
      }
      return null;
    }
    String value = lines.getFirst().strip();
    boolean quoted = value.startsWith("\"");
    // A proxy may have joined two lines with a comma.
    if (lines.size() > 1 || (!quoted && value.indexOf(',') >= 0)) {
      throw createException(
          "contains more than one key. Send one key, and quote it if it contains a comma");
    }
    for (int i = 0; i < value.length(); i++) {
      if (value.charAt(i) < ' ' || value.charAt(i) > '~') {
        throw createException(
            "has a character at index %d that is not printable ASCII. Use only U+0020 to U+007E"
                .formatted(i));
      }
    }
    String key = quoted ? unquote(value) : value;
    if (key.isBlank()) {
      throw createException("is blank. Send a unique value, such as a UUID");
    }
    if (key.length() > maxLength) {
      throw createException(
          "has %d characters. Send at most %d".formatted(key.length(), maxLength));
    }
    return key;
  }

  private String unquote(String value) {
    StringBuilder key = new StringBuilder();
    int last = value.length() - 1;
    for (int i = 1; i <= last; i++) {
      char next = value.charAt(i);
      if (next == '"') {
        if (i < last) {
          throw createException("has characters after its closing quote. Send only the quoted key");
        }
        return key.toString();
      }
      if (next == '\\') {
        next = i < last ? value.charAt(++i) : 0;
        if (next != '"' && next != '\\') {
          throw createException(
              "has an invalid escape sequence. Escape only quotes and backslashes");
        }
      }
      key.append(next);
    }
    throw createException("has no closing quote. Add one, or send the key without quotes");
  }

  InvalidIdempotencyKeyException createException(String reason) {
    return new InvalidIdempotencyKeyException(getMessagePrefix(name) + reason + ".");
  }

  static String getMessagePrefix(String name) {
    return "The " + name + " header ";
  }
}
