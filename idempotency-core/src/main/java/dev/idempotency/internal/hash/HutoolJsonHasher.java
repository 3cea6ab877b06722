package dev.idempotency.internal.hash;

import java.util.IdentityHashMap;
import java.util.List;
import java.util.function.Supplier;

/**
 * Bounds the work for Hutool's {@code JSONObject} and {@code JSONArray}. Their canonical form has
 * the content twice, as elements and as a field, so each level of nesting would double the work.
 */
record HutoolJsonHasher(ValueHasher delegate, boolean isArray) implements ValueHasher {

  /** The state within one outermost JSON value. */
  static final class Scope {

    private final IdentityHashMap<ValueHasher, IdentityHashMap<Object, List<byte[]>>>
        encodingsByHasher = new IdentityHashMap<>();

    /** The number of arrays between the current value and the nearest JSON object. */
    private int arrayDepth;

    /** Returns the encoded entries of {@code map}, which are computed once for each hasher. */
    List<byte[]> getEncodings(Object map, ValueHasher hasher, Supplier<List<byte[]>> encoder) {
      var encodingsByMap = encodingsByHasher.computeIfAbsent(hasher, _ -> new IdentityHashMap<>());
      List<byte[]> encodings = encodingsByMap.get(map);
      if (encodings == null) {
        encodings = encoder.get(); // Adds nested maps, which computeIfAbsent does not allow.
        encodingsByMap.put(map, encodings);
      }
      return encodings;
    }
  }

  static ValueHasher decorateIfHutoolJson(ValueHasher hasher, Class<?> type) {
    return switch (type.getName()) {
      case "cn.hutool.json.JSONObject" -> new HutoolJsonHasher(hasher, false);
      case "cn.hutool.json.JSONArray" -> new HutoolJsonHasher(hasher, true);
      default -> hasher;
    };
  }

  @Override
  public void write(Object value, HashContext context) {
    Scope outer = context.getJsonScope();
    Scope scope = outer != null ? outer : new Scope();
    int outerArrayDepth = scope.arrayDepth;
    scope.arrayDepth = isArray ? outerArrayDepth + 1 : 0;
    // An array's elements are written in full, so the form itself doubles with each level.
    HashLimits.checkContainerCount(1L << scope.arrayDepth);
    context.setJsonScope(scope);
    delegate.write(value, context);
    context.setJsonScope(outer);
    scope.arrayDepth = outerArrayDepth;
  }
}
