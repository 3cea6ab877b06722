package dev.idempotency.spring.internal.web;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.idempotency.UnhashableRequestException;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.http.ContentDisposition;
import org.springframework.http.MediaType;
import org.springframework.util.StringUtils;

/**
 * Converts a request body to the lists, maps, strings and bytes that the request hash covers.
 * Content that does not parse is hashed byte for byte. Stored hashes depend on this form, so it
 * must not change.
 */
public final class BodyCanonicalizer {

  /** A body with more fields or parts is hashed as bytes, which bounds the allocation. */
  private static final int MAX_ELEMENT_COUNT = 10_000;

  private BodyCanonicalizer() {}

  public static Object canonicalize(@Nullable String contentType, byte[] body) {
    return body.length == 0 ? List.of() : canonicalize(contentType, body, true);
  }

  private static Object canonicalize(@Nullable String contentType, byte[] body, boolean outermost) {
    if (contentType != null) {
      try {
        MediaType type = MediaType.parseMediaType(contentType);
        Object canonicalForm = parseByType(type, body, outermost);
        if (canonicalForm != null) {
          return describeContent(type, canonicalForm);
        }
      } catch (IllegalArgumentException | CharacterCodingException malformed) {
        // The handler may reject the body or parse it differently, so every byte is hashed.
      }
    }
    return List.of(String.valueOf(contentType), body);
  }

  /** Returns the result of {@link #canonicalize} for a body that the server has {@code parsed}. */
  public static Object canonicalizeParsed(@Nullable String contentType, Object parsed) {
    return describeContent(MediaType.parseMediaType(String.valueOf(contentType)), parsed);
  }

  private static Object describeContent(MediaType type, Object parsed) {
    Map<String, String> parameters = new HashMap<>();
    type.getParameters()
        .forEach((name, value) -> parameters.put(name.toLowerCase(Locale.ROOT), value));
    parameters.remove("boundary");
    if (isText(type) || isUtf8(type)) {
      parameters.remove("charset");
    }
    return List.of(type.getType(), type.getSubtype(), parameters, parsed);
  }

  private static @Nullable Object parseByType(MediaType type, byte[] body, boolean outermost)
      throws CharacterCodingException {
    if (isJson(type)) {
      return JsonCanonicalizer.canonicalize(toUtf8(type, body));
    }
    if (isText(type)) {
      return toUtf8(type, body);
    }
    if (type.equalsTypeAndSubtype(MediaType.APPLICATION_FORM_URLENCODED)) {
      return countSeparators(body) > MAX_ELEMENT_COUNT
          ? body
          : canonicalizeFields(new String(body, ISO_8859_1));
    }
    if (type.getType().equals("multipart")) {
      return outermost ? canonicalizeParts(type, new String(body, ISO_8859_1)) : null;
    }
    return body;
  }

  public static boolean isForm(@Nullable String contentType) {
    return StringUtils.startsWithIgnoreCase(
        contentType, MediaType.APPLICATION_FORM_URLENCODED_VALUE);
  }

  /** Returns the exception for a consumed body. Hashed as empty, it would match any other. */
  public static UnhashableRequestException createConsumedBodyException() {
    return new UnhashableRequestException(
        "A filter or interceptor consumed the request body before it could be hashed. Pass on a request wrapper that returns the body again.");
  }

  private static int countSeparators(byte[] form) {
    int count = 0;
    for (byte value : form) {
      count += value == '&' ? 1 : 0;
    }
    return count;
  }

  /** Returns the body of a form with {@code fields}. A null value is encoded without '='. */
  public static byte[] encodeForm(
      Map<String, ? extends List<? extends @Nullable String>> fields, Charset charset) {
    StringJoiner form = new StringJoiner("&");
    fields.forEach((name, values) -> {
      for (String value : values) {
        String encodedValue = value == null ? "" : "=" + URLEncoder.encode(value, charset);
        form.add(URLEncoder.encode(name, charset) + encodedValue);
      }
    });
    return form.toString().getBytes(ISO_8859_1);
  }

  private static boolean isJson(MediaType type) {
    return type.getSubtype().equals("json") || type.getSubtype().endsWith("+json");
  }

  private static boolean isText(MediaType type) {
    return type.getType().equals("text") || isJson(type);
  }

  private static boolean isUtf8(MediaType type) {
    return type.getCharset() == null || type.getCharset().equals(UTF_8);
  }

  private static byte[] toUtf8(MediaType type, byte[] body) throws CharacterCodingException {
    Charset charset = type.getCharset();
    return charset == null || charset.equals(UTF_8)
        ? body
        : charset.newDecoder().decode(ByteBuffer.wrap(body)).toString().getBytes(UTF_8);
  }

  /** Returns the fields of a query or form, decoded as ISO-8859-1 to preserve every byte. */
  static Object canonicalizeFields(String encoded) {
    try {
      return decodeFields(encoded, ISO_8859_1);
    } catch (IllegalArgumentException malformed) {
      return encoded;
    }
  }

  /** Returns the values of each field of a query or form. A name without '=' has a null value. */
  public static Map<String, List<@Nullable String>> decodeFields(String encoded, Charset charset) {
    Map<String, List<@Nullable String>> fields = new LinkedHashMap<>();
    for (String pair : encoded.split("&", -1)) {
      int equals = pair.indexOf('=');
      if (!pair.isEmpty()) {
        fields
            .computeIfAbsent(
                URLDecoder.decode(equals < 0 ? pair : pair.substring(0, equals), charset),
                _ -> new ArrayList<>())
            .add(equals < 0 ? null : URLDecoder.decode(pair.substring(equals + 1), charset));
      }
    }
    return fields;
  }

  private static @Nullable Object canonicalizeParts(MediaType type, String body) {
    String delimiter = "\r\n--" + String.valueOf(type.getParameter("boundary")).replace("\"", "");
    String[] segments = ("\r\n" + body).split(Pattern.quote(delimiter), MAX_ELEMENT_COUNT);
    if (segments.length < 2
        || segments.length == MAX_ELEMENT_COUNT
        || !segments[segments.length - 1].startsWith("--")) {
      return null;
    }
    Parts parts = new Parts();
    for (int i = 1; i < segments.length - 1; i++) {
      int blankLine = segments[i].indexOf("\r\n\r\n");
      if (blankLine < 0 || !segments[i].startsWith("\r\n")) {
        return null;
      }
      List<String> headers = new ArrayList<>();
      for (String line : segments[i].substring(0, blankLine).split("\r\n", -1)) {
        int colon = line.indexOf(':');
        if (colon > 0) {
          headers.addAll(List.of(line.substring(0, colon), line.substring(colon + 1)));
        } else if (!line.isEmpty()) {
          return null;
        }
      }
      parts.add(headers, segments[i].substring(blankLine + 4).getBytes(ISO_8859_1));
    }
    return parts.getCanonicalForm();
  }

  /** The parts of a multipart body. Order is significant only among parts with the same name. */
  public static final class Parts {

    private final Map<String, List<Object>> byName = new HashMap<>();

    /** Adds a part. {@code headers} alternates names and values. */
    public void add(List<String> headers, byte[] content) {
      Map<String, String> headerValues = new HashMap<>();
      for (int i = 0; i < headers.size(); i += 2) {
        headerValues.merge(
            headers.get(i).toLowerCase(Locale.ROOT),
            headers.get(i + 1).strip(),
            (first, next) -> first + "\n" + next);
      }
      headerValues.remove("content-length");
      String name = "";
      String disposition = headerValues.get("content-disposition");
      if (disposition != null
          && disposition.startsWith("form-data")
          && !disposition.contains("\n")) {
        ContentDisposition field = ContentDisposition.parse(disposition);
        name = String.valueOf(field.getName());
        headerValues.put(
            "content-disposition",
            field.getFilename() == null ? "field" : "file " + field.getFilename());
      }
      Object canonicalForm = canonicalize(headerValues.remove("content-type"), content, false);
      byName
          .computeIfAbsent(name, _ -> new ArrayList<>())
          .add(List.of(headerValues, canonicalForm));
    }

    public Object getCanonicalForm() {
      return byName;
    }
  }
}
