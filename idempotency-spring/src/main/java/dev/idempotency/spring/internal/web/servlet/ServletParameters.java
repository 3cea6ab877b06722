package dev.idempotency.spring.internal.web.servlet;

import dev.idempotency.spring.internal.web.BodyCanonicalizer;
import jakarta.servlet.http.HttpServletRequest;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Reads request parameters for the request hash. A parse failure is hashed, not thrown: the
 * container throws it again if the handler asks for a parameter.
 */
final class ServletParameters {

  private ServletParameters() {}

  /** Returns a copy of the parameter map, or the name of the exception that parsing throws. */
  static Object copyParameterMap(HttpServletRequest request) {
    try {
      return new HashMap<>(request.getParameterMap());
    } catch (RuntimeException e) {
      return e.getClass().getName();
    }
  }

  /**
   * Returns the parameters for which the application's wrappers return other values than the
   * container. A wrapper often overrides only some accessors, so each accessor is compared.
   *
   * @param boundNames names to compare although the request may not list them
   */
  static Map<String, Object> findOverrides(RequestWrapperChain chain, Set<String> boundNames) {
    HttpServletRequest request = chain.getOutermostRequest();
    try {
      Map<String, String[]> actual = request.getParameterMap();
      Map<String, String[]> original = chain.getContainerRequest().getParameterMap();
      Set<String> names = new HashSet<>(boundNames);
      names.addAll(original.keySet());
      names.addAll(actual.keySet());
      names.addAll(Collections.list(request.getParameterNames()));
      Map<String, Object> overrides = new HashMap<>();
      for (String name : names) {
        String[] originalValues = original.get(name);
        String[] values = request.getParameterValues(name);
        String value = request.getParameter(name);
        if (!Arrays.equals(originalValues, values)
            || !Arrays.equals(originalValues, actual.get(name))
            || !Objects.equals(chain.getContainerRequest().getParameter(name), value)) {
          overrides.put(name, Arrays.<@Nullable Object>asList(value, values, actual.get(name)));
        }
      }
      return Map.copyOf(overrides);
    } catch (RuntimeException e) {
      return Map.of("", e.getClass().getName());
    }
  }

  /** Encodes the form that the container parsed. Its query parameters precede those of the body. */
  static byte[] encodeForm(HttpServletRequest request) {
    try {
      String query = Objects.requireNonNullElse(request.getQueryString(), "");
      Map<String, List<@Nullable String>> queryFields =
          BodyCanonicalizer.decodeFields(query, StandardCharsets.UTF_8);
      Map<String, List<String>> fields = new HashMap<>();
      request
          .getParameterMap()
          .forEach((name, values) -> {
            int queryCount = queryFields.getOrDefault(name, List.of()).size();
            fields.put(name, Arrays.stream(values).skip(queryCount).toList());
          });
      return BodyCanonicalizer.encodeForm(
          fields, Charset.forName(BufferedBodyRequest.getCharsetName(request)));
    } catch (RuntimeException malformed) {
      return new byte[0];
    }
  }
}
