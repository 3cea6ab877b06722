package dev.idempotency.spring.internal.web;

import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The input that a request's body contributes to the request hash. Both forms are computed lazily.
 *
 * @param current the input of the version 2 hash
 * @param version1 each possible input of the version 1 hash, most likely first
 */
public record BodyContent(Supplier<Object> current, Supplier<List<Object>> version1) {

  public static final BodyContent EMPTY = fromParsed(List.of());

  /**
   * Returns the content of an unparsed body. A form is hashed byte for byte if the handler may not
   * decode it as a form: if {@code parameters} binds it as a raw body, or if it is not URL-encoded.
   */
  public static BodyContent fromBytes(
      @Nullable String contentType, byte[] body, HandlerParameters parameters) {
    boolean exact =
        BodyCanonicalizer.isForm(contentType) && (parameters.bindsRawBody() || !isUrlEncoded(body));
    return new BodyContent(
        () ->
            exact
                ? List.of(String.valueOf(contentType), body)
                : BodyCanonicalizer.canonicalize(contentType, body),
        () -> List.of(BodyCanonicalizer.canonicalize(contentType, body)));
  }

  /** Detects text, JSON and XML that a client such as curl has labelled as a form. */
  private static boolean isUrlEncoded(byte[] body) {
    for (byte value : body) {
      if (value <= ' ' || value == '"' || value == '{' || value == '<') {
        return false;
      }
    }
    return true;
  }

  /** Returns the content of a body that the server has parsed into fields or parts. */
  public static BodyContent fromParsed(Object parsed) {
    return new BodyContent(() -> parsed, () -> List.of(parsed));
  }

  /** Returns a copy whose version 2 input also covers {@code value}. */
  public BodyContent withInput(String name, Object value) {
    return new BodyContent(() -> Map.of("body", current.get(), name, value), version1);
  }

  /** Returns a copy with other version 1 inputs. */
  public BodyContent withVersion1(Supplier<List<Object>> contents) {
    return new BodyContent(current, contents);
  }
}
